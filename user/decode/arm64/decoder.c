/* Instructions have one size and few forms, so masks will do where x86 takes a library. */
#include "decode/instruction.h"
#include "instructions.h"

enum indexing {
	INDEX_AFTER = 1,
	INDEX_BEFORE = 3,
};

/* In most fields, 31 is not sp but the number zero. */
static u8 general_register(u32 code, u32 lowest)
{
	u8 number = bits_of(code, lowest, 5);

	return number == ARM64_SP ? NO_REGISTER : number;
}

static void clobber(struct instruction *instruction, u8 reg)
{
	instruction->clobbers |= (1ULL << reg) & ALL_REGISTERS;
}

struct transfer {
	u8 registers[2]; /* general ones, or NO_REGISTER */
	bool is_load, is_of_words;
	enum indexing indexing;
	s32 offset;
};

static void describe_transfer(struct instruction *instruction, u8 base, struct transfer transfer)
{
	s32 at = transfer.indexing == INDEX_AFTER ? 0 : transfer.offset;

	if (transfer.indexing == INDEX_BEFORE) {
		add_effect(instruction,
			   (struct effect){ EFFECT_COPY, base, base, transfer.offset });
		at = 0;
	}
	for (int i = 0; i < 2; i++) {
		u8 reg = transfer.registers[i];

		if (reg != NO_REGISTER && transfer.is_of_words)
			add_effect(instruction,
				   (struct effect){ transfer.is_load ? EFFECT_LOAD : EFFECT_STORE,
						    reg, base, at + 8 * i });
		else if (transfer.is_load)
			clobber(instruction, reg);
	}
	if (transfer.indexing == INDEX_AFTER)
		add_effect(instruction,
			   (struct effect){ EFFECT_COPY, base, base, transfer.offset });
}

static struct transfer pair_transfer(u32 code)
{
	u32 width = bits_of(code, 30, 2), is_vector = bits_of(code, 26, 1);
	bool sets_tag = !is_vector && width == 1 && !bits_of(code, 22, 1);

	return (struct transfer){
		{ is_vector ? NO_REGISTER : general_register(code, 0),
		  is_vector ? NO_REGISTER : general_register(code, 10) },
		.is_load = bits_of(code, 22, 1),
		.is_of_words = width == 2,
		.indexing = bits_of(code, 23, 2),
		.offset = signed_bits_of(code, 15, 7) *
			  (sets_tag ? 16 : 4 << (is_vector ? width : width / 2)),
	};
}

static struct transfer single_transfer(u32 code)
{
	bool is_scaled = bits_of(code, 24, 1), is_word = bits_of(code, 30, 2) == 3;
	bool is_prefetch = is_word && bits_of(code, 23, 1);

	return (struct transfer){
		{ bits_of(code, 26, 1) || is_prefetch ? NO_REGISTER : general_register(code, 0),
		  NO_REGISTER },
		.is_load = bits_of(code, 22, 2),
		.is_of_words = is_word,
		.indexing = is_scaled ? 0 : bits_of(code, 10, 2),
		.offset = is_scaled ? 8 * (s32)bits_of(code, 10, 12) : signed_bits_of(code, 12, 9),
	};
}

static void describe_memory_access(struct instruction *instruction, u32 code)
{
	u8 base = bits_of(code, 5, 5);
	bool is_vector = bits_of(code, 26, 1);
	bool stores_by_index = (code & 0x3be00c00) == 0x38200800;

	if ((code & 0x3a000000) == 0x28000000) {
		describe_transfer(instruction, base, pair_transfer(code));
	} else if ((code & 0x3b000000) == 0x39000000 || (code & 0x3b200000) == 0x38000000) {
		describe_transfer(instruction, base, single_transfer(code));
	} else if ((code & 0xbe800000) == 0x0c800000) {
		/* Of several vectors, which moves its base on. */
		clobber(instruction, base);
	} else if ((code & 0x3f000000) == 0x08000000) {
		/* Exclusive or ordered: a load, or a store that may give a status. */
		clobber(instruction, general_register(code, bits_of(code, 22, 1) ? 0 : 16));
	} else if (!is_vector && !stores_by_index) {
		clobber(instruction, general_register(code, 0));
	}
}

static void describe_arithmetic(struct instruction *instruction, u32 code)
{
	u8 to = bits_of(code, 0, 5), from = bits_of(code, 5, 5), other = general_register(code, 16);
	s32 number = (s32)(bits_of(code, 10, 12) << 12 * bits_of(code, 22, 1));
	bool subtracts = bits_of(code, 30, 1), sets_flags = bits_of(code, 29, 1);
	bool only_compares = (code & 0x1fe00000) == 0x1a400000;
	bool may_write_sp =
		(!sets_flags && (bits_of(code, 24, 5) == 0x11 || bits_of(code, 21, 8) == 0x59)) ||
		(bits_of(code, 23, 6) == 0x24 && bits_of(code, 29, 2) != 3);

	if ((code & 0xbf800000) == 0x91000000) /* add, sub */
		add_effect(instruction,
			   (struct effect){ EFFECT_COPY, to, from, subtracts ? -number : number });
	else if ((code & 0xbfe0fc00) == 0x8b206000) /* the same, by a register */
		add_effect(instruction, (struct effect){ subtracts ? EFFECT_SUBTRACT : EFFECT_ADD,
							 to, from, other });
	else if ((code & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		add_effect(instruction,
			   (struct effect){ EFFECT_COPY, general_register(code, 0), other });
	else if ((code & 0x7fe00000) == 0x52800000) /* movz */
		add_effect(instruction, (struct effect){ EFFECT_NUMBER, general_register(code, 0),
							 .number = (s32)bits_of(code, 5, 16) });
	else if (!only_compares)
		clobber(instruction, may_write_sp ? to : general_register(code, 0));
}

/* Few of the instructions for floating point and vectors write a general register. */
static void describe_vector_operation(struct instruction *instruction, u32 code)
{
	bool converts = (code & 0x5f20fc00) == 0x1e200000 && bits_of(code, 17, 2) != 1 &&
			bits_of(code, 16, 3) != 7;
	bool takes_element = (code & 0xbfe0ec00) == 0x0e002c00;
	bool adds_vector_lengths = (code & 0xffa0f800) == 0x04205000;

	if (converts || takes_element)
		clobber(instruction, general_register(code, 0));
	else if (adds_vector_lengths)
		clobber(instruction, bits_of(code, 0, 5));
}

static enum flow flow_of(u32 code)
{
	const u32 brk = 0x6a1, hlt = 0x6a2;

	if (is_direct_call(code) || is_indirect_call(code))
		return FLOW_CALL;
	if (is_jump(code) || is_indirect_jump(code))
		return FLOW_JUMP;
	if (is_return(code))
		return FLOW_RETURN;
	if (code == SVC_0)
		return FLOW_SYSTEM_CALL;
	if (!(code >> 16) || code >> 21 == brk || code >> 21 == hlt)
		return FLOW_TRAP;
	return branch_distance(code) ? FLOW_BRANCH : FLOW_ONWARD;
}

static bool is_padding(u32 code)
{
	return code == NOP || !code;
}

void decode_instruction(struct cursor *bytes, u64 address, struct instruction *instruction)
{
	u32 code = cursor_u32(bytes);

	*instruction = (struct instruction){
		.size = INSTRUCTION_SIZE,
		.flow = bytes->failed ? FLOW_INVALID : flow_of(code),
		.is_padding = !bytes->failed && is_padding(code),
		.is_landing_pad =
			code == CALL_LANDING_PAD || code == SIGN_RETURN || code == SIGN_RETURN_B,
	};
	if (branch_distance(code) || is_jump(code))
		instruction->target = address + branch_distance(code);
	if ((code & 0x9f000000) == 0x10000000) /* adr */
		instruction->mention = address + 4LL * signed_bits_of(code, 5, 19);

	if (code == SVC_0)
		clobber(instruction, 0);
	else if ((code & 0xfff00000) == 0xd5300000) /* mrs */
		clobber(instruction, general_register(code, 0));
	else if ((code & 0x0a000000) == 0x08000000)
		describe_memory_access(instruction, code);
	else if (bits_of(code, 26, 3) == 4 || bits_of(code, 25, 3) == 5)
		describe_arithmetic(instruction, code);
	else
		describe_vector_operation(instruction, code);
}

bool is_all_padding(struct cursor code)
{
	while (cursor_left(&code) >= INSTRUCTION_SIZE)
		if (!is_padding(cursor_u32(&code)))
			return false;
	return true;
}
