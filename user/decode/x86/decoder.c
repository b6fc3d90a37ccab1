#include <Zydis/Zydis.h>

#include "decode/instruction.h"

struct decoded {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* DWARF's number for a 64-bit general register. */
static u8 number_of(ZydisRegister reg)
{
	static const u8 first_eight[] = { X86_AX, X86_CX, X86_DX, X86_BX,
					  X86_SP, X86_BP, X86_SI, X86_DI };
	u32 index = reg - ZYDIS_REGISTER_RAX;

	if (index < ARRAY_SIZE(first_eight))
		return first_eight[index];
	return index <= X86_R15 ? index : NO_REGISTER;
}

static u8 whole_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value)
							    : NO_REGISTER;
}

static u8 enclosing_register(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return NO_REGISTER;
	return number_of(
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
}

/* Of an address that is one register and a number. */
static u8 base_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.index
		       ? number_of(operand->mem.base)
		       : NO_REGISTER;
}

static bool is_beside_code(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       operand->mem.base == ZYDIS_REGISTER_RIP;
}

static bool is_number(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	       operand->imm.value.s == (s32)operand->imm.value.s;
}

static bool push(struct instruction *instruction, u8 reg)
{
	add_effect(instruction, (struct effect){ EFFECT_COPY, X86_SP, X86_SP, -8 });
	add_effect(instruction, (struct effect){ EFFECT_STORE, reg, X86_SP });
	return true;
}

static bool pop(struct instruction *instruction, u8 reg)
{
	add_effect(instruction, (struct effect){ EFFECT_LOAD, reg, X86_SP });
	if (reg != X86_SP)
		add_effect(instruction, (struct effect){ EFFECT_COPY, X86_SP, X86_SP, 8 });
	return true;
}

static bool describe_move(struct instruction *instruction, const ZydisDecodedOperand *to,
			  const ZydisDecodedOperand *from)
{
	struct effect effect = { EFFECT_COPY, whole_register(to), whole_register(from) };

	if (to->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		effect = (struct effect){ EFFECT_STORE, whole_register(from), base_register(to),
					  (s32)to->mem.disp.value };
	} else if (is_number(from)) {
		/* Also into al: that is how musl chooses a system call. */
		effect = (struct effect){ EFFECT_NUMBER, enclosing_register(to),
					  .number = (s32)from->imm.value.s };
		instruction->mention = from->imm.value.u;
	} else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		effect = (struct effect){ EFFECT_LOAD, whole_register(to), base_register(from),
					  (s32)from->mem.disp.value };
	}
	add_effect(instruction, effect);
	return effect.kind == EFFECT_STORE || effect.reg != NO_REGISTER;
}

static bool describe_sum(struct instruction *instruction, const ZydisDecodedOperand *to,
			 const ZydisDecodedOperand *by, bool subtracts)
{
	u8 reg = whole_register(to);
	struct effect effect = { subtracts ? EFFECT_SUBTRACT : EFFECT_ADD, reg, reg,
				 whole_register(by) };

	if (is_number(by))
		effect = (struct effect){ EFFECT_COPY, reg, reg,
					  (s32)(subtracts ? -by->imm.value.s : by->imm.value.s) };
	add_effect(instruction, effect);
	return reg != NO_REGISTER;
}

/* False unless the effects tell of every register that it writes. */
static bool describe_effects(struct instruction *instruction, const struct decoded *decoded,
			     u64 next)
{
	const ZydisDecodedOperand *first = &decoded->operands[0], *second = &decoded->operands[1];
	bool is_wide = decoded->head.operand_width == 64;

	switch (decoded->head.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		return is_wide && push(instruction, whole_register(first));
	case ZYDIS_MNEMONIC_PUSHFQ:
		return push(instruction, NO_REGISTER);
	case ZYDIS_MNEMONIC_POP:
		return is_wide && pop(instruction, whole_register(first));
	case ZYDIS_MNEMONIC_POPFQ:
		return pop(instruction, NO_REGISTER);
	case ZYDIS_MNEMONIC_LEAVE:
		add_effect(instruction, (struct effect){ EFFECT_COPY, X86_SP, X86_BP });
		return pop(instruction, X86_BP);
	case ZYDIS_MNEMONIC_MOV:
		return describe_move(instruction, first, second);
	case ZYDIS_MNEMONIC_LEA:
		if (is_beside_code(second))
			instruction->mention = next + second->mem.disp.value;
		add_effect(instruction,
			   (struct effect){ EFFECT_COPY, whole_register(first),
					    base_register(second), (s32)second->mem.disp.value });
		return is_wide;
	case ZYDIS_MNEMONIC_ADD:
		return describe_sum(instruction, first, second, false);
	case ZYDIS_MNEMONIC_SUB:
		return describe_sum(instruction, first, second, true);
	default:
		return false;
	}
}

static u64 written_registers(const struct decoded *decoded)
{
	u64 written = 0;

	for (u8 i = 0; i < decoded->head.operand_count; i++)
		if (decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			written |= 1ULL << enclosing_register(&decoded->operands[i]);
	return written & ALL_REGISTERS;
}

static enum flow flow_of(const ZydisDecodedInstruction *head)
{
	switch (head->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return FLOW_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
		return FLOW_SYSTEM_CALL;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	default:
		return head->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_ONWARD;
	}
}

static void describe(struct instruction *instruction, const struct decoded *decoded, u64 next)
{
	const ZydisDecodedInstruction *head = &decoded->head;

	instruction->flow = flow_of(head);
	instruction->is_padding =
		head->mnemonic == ZYDIS_MNEMONIC_NOP || head->mnemonic == ZYDIS_MNEMONIC_INT3;
	instruction->is_landing_pad = head->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	if (head->raw.imm[0].is_relative)
		instruction->target = next + head->raw.imm[0].value.s;
	/* Through one fixed slot, it goes to another function, which the slot may stand for. */
	else if (instruction->flow == FLOW_JUMP && is_beside_code(&decoded->operands[0]))
		instruction->target = next + head->raw.disp.value;

	if (instruction->flow == FLOW_SYSTEM_CALL)
		instruction->clobbers =
			REGISTER_BIT(X86_AX) | REGISTER_BIT(X86_CX) | REGISTER_BIT(X86_R11);
	else if (instruction->flow == FLOW_ONWARD && !describe_effects(instruction, decoded, next))
		instruction->clobbers = written_registers(decoded);
}

void decode_instruction(struct cursor *bytes, u64 address, struct instruction *instruction)
{
	struct decoded decoded;
	ZydisDecoderContext context;
	ZydisDecoder decoder;

	*instruction = (struct instruction){ .size = 1 };
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (cursor_left(bytes) &&
	    ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, bytes->at,
						       cursor_left(bytes), &decoded.head)) &&
	    ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &decoded.head,
						    decoded.operands,
						    decoded.head.operand_count))) {
		instruction->size = decoded.head.length;
		describe(instruction, &decoded, address + instruction->size);
	}
	cursor_take(bytes, instruction->size);
}

/* No function can be spelt with the bytes of nop, int3 and zeroes alone: it could not end. */
bool is_all_padding(struct cursor code)
{
	static const char bytes[] = "\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc";

	while (cursor_left(&code))
		if (!memchr(bytes, cursor_u8(&code), sizeof(bytes)))
			return false;
	return true;
}
