#include "worker/x86/cfi_rules.h"

#include <dwarf.h>

#define MAX_REMEMBERED 16

/* Where the caller's value of a register is. */
struct place {
	enum {
		UNCHANGED,
		UNDEFINED,
		AT_CFA,	     /* + @value */
		IN_REGISTER, /* number @value */
		AT_BP,
		ELSEWHERE,
	} kind;
	s64 value;
};

struct frame {
	u64 cfa_register;
	s64 cfa_offset;
	struct unwind_rule cfa_expression; /* RULE_NONE unless the CFA is given by one */
	struct place ip, sp, bp, bx;
	struct place ignored; /* takes what is said of all other registers */
};

struct program {
	const struct cie *cie;
	struct row_builder *builder; /* NULL while the CIE's own instructions run */
	u64 address;
	struct frame frame, initial, remembered[MAX_REMEMBERED];
	size_t depth;
};

static const struct unwind_rule full_rule = { .kind = RULE_FULL };

static struct place *place_of(const struct cie *cie, struct frame *frame, u64 number)
{
	if (number == cie->return_register)
		return &frame->ip;
	if (number == X86_BP)
		return &frame->bp;
	if (number == X86_BX)
		return &frame->bx;
	return number == X86_SP ? &frame->sp : &frame->ignored;
}

static bool is_words(s64 bytes, s64 lowest, s64 highest)
{
	return bytes % 8 == 0 && bytes / 8 >= lowest && bytes / 8 <= highest;
}

/* Takes one byte if it is @code. */
static bool accept_operation(struct cursor *expression, u8 code)
{
	return cursor_accept(expression, (char[]){ (char)code, '\0' });
}

/* sp + 8 + (((ip & 15) >= N) << 3) */
static struct unwind_rule match_plt(struct cursor expression)
{
	static const u8 head[] = { DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and };
	static const u8 tail[] = { DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus };
	const u8 *bytes = cursor_take(&expression, sizeof(head) + 1 + sizeof(tail));

	if (!bytes || cursor_left(&expression) || memcmp(bytes, head, sizeof(head)) != 0 ||
	    memcmp(bytes + sizeof(head) + 1, tail, sizeof(tail)) != 0)
		return full_rule;
	return (struct unwind_rule){ RULE_PLT, .words = (__s16)(bytes[sizeof(head)] - DW_OP_lit0) };
}

/* *(register + offset) + addend: gcc's realigned frames, and those of OpenSSL's assembly. */
static struct unwind_rule match_cfa_expression(struct cursor expression)
{
	const s64 addends = 1 << INDIRECT_ADDEND_BITS, reach = (INT16_MAX + 1) / addends;
	struct cursor rest = expression;
	u8 base = cursor_u8(&rest) - DW_OP_breg0;
	s64 offset = cursor_sleb(&rest), addend = 0;

	if (base >= X86_IP || !accept_operation(&rest, DW_OP_deref))
		return match_plt(expression);
	if (accept_operation(&rest, DW_OP_plus_uconst))
		addend = (s64)cursor_uleb(&rest);
	if (rest.failed || cursor_left(&rest) || !is_words(offset, -reach, reach - 1) ||
	    !is_words(addend, 0, addends - 1))
		return full_rule;
	return (struct unwind_rule){ RULE_INDIRECT, base,
				     .words = (__s16)(offset / 8 * addends + addend / 8) };
}

static struct place match_register_expression(struct cursor expression)
{
	bool at_bp = accept_operation(&expression, DW_OP_breg6) && !cursor_sleb(&expression) &&
		     !expression.failed && !cursor_left(&expression);

	return (struct place){ at_bp ? AT_BP : ELSEWHERE };
}

static u8 slot_of(struct place place)
{
	if (place.kind == UNCHANGED)
		return SLOT_UNCHANGED;
	if (place.kind == AT_CFA && is_words(place.value, -(SLOT_DEEPEST + 1), -2))
		return (u8)(-place.value / 8 - 1);
	return place.kind == AT_BP ? SLOT_AT_BP : SLOT_UNKNOWN;
}

static struct unwind_rule reduce(const struct cie *cie, const struct frame *frame)
{
	struct unwind_rule rule = frame->cfa_expression;

	if (cie->is_signal_frame)
		return (struct unwind_rule){ RULE_SIGNAL };
	if (frame->ip.kind == UNDEFINED)
		return (struct unwind_rule){ RULE_ENTRY };
	if (rule.kind == RULE_FULL || frame->sp.kind != UNCHANGED)
		return full_rule;
	if (rule.kind == RULE_NONE) {
		if (frame->cfa_register >= X86_IP ||
		    !is_words(frame->cfa_offset, INT16_MIN, INT16_MAX))
			return full_rule;
		rule = (struct unwind_rule){ RULE_OFFSET, frame->cfa_register,
					     .words = (__s16)(frame->cfa_offset / 8) };
	}
	rule.bp_slot = slot_of(frame->bp);
	rule.bx_slot = slot_of(frame->bx);
	if (frame->ip.kind == AT_CFA && frame->ip.value == -8)
		return rule;
	if (frame->ip.kind == IN_REGISTER && (u64)frame->ip.value < X86_IP &&
	    rule.kind == RULE_OFFSET && rule.base == X86_SP && !rule.words && !rule.bp_slot &&
	    !rule.bx_slot)
		return (struct unwind_rule){ RULE_POPPED, frame->ip.value };
	return full_rule;
}

static void advance(struct program *program, u64 units)
{
	if (program->builder)
		row_builder_add(program->builder, program->address,
				reduce(program->cie, &program->frame));
	program->address += units * program->cie->code_alignment;
}

static s64 factored(const struct program *program, u64 units)
{
	return (s64)(units * (u64)program->cie->data_alignment);
}

static void set_place(struct program *program, u64 number, struct place place)
{
	*place_of(program->cie, &program->frame, number) = place;
}

static void restore_place(struct program *program, u64 number)
{
	set_place(program, number, *place_of(program->cie, &program->initial, number));
}

static struct cursor read_block(struct cursor *code)
{
	return cursor_slice(code, cursor_uleb(code));
}

/* The instructions whose first operand is a register. False if @opcode is not one. */
static bool run_on_register(struct program *program, u8 opcode, struct cursor *code)
{
	u64 number = cursor_uleb(code);
	struct frame *frame = &program->frame;

	switch (opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		frame->cfa_offset = opcode == DW_CFA_def_cfa ? (s64)cursor_uleb(code)
							     : factored(program, cursor_sleb(code));
		/* fall through */
	case DW_CFA_def_cfa_register:
		frame->cfa_register = number;
		frame->cfa_expression.kind = RULE_NONE;
		return true;
	case DW_CFA_offset_extended:
		set_place(program, number,
			  (struct place){ AT_CFA, factored(program, cursor_uleb(code)) });
		return true;
	case DW_CFA_offset_extended_sf:
		set_place(program, number,
			  (struct place){ AT_CFA, factored(program, cursor_sleb(code)) });
		return true;
	case DW_CFA_restore_extended:
		restore_place(program, number);
		return true;
	case DW_CFA_undefined:
		set_place(program, number, (struct place){ UNDEFINED });
		return true;
	case DW_CFA_same_value:
		set_place(program, number, (struct place){ UNCHANGED });
		return true;
	case DW_CFA_register:
		set_place(program, number, (struct place){ IN_REGISTER, (s64)cursor_uleb(code) });
		return true;
	case DW_CFA_expression:
		set_place(program, number, match_register_expression(read_block(code)));
		return true;
	case DW_CFA_val_expression:
		read_block(code);
		set_place(program, number, (struct place){ ELSEWHERE });
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
	case DW_CFA_GNU_negative_offset_extended:
		cursor_uleb(code);
		set_place(program, number, (struct place){ ELSEWHERE });
		return true;
	default:
		return false;
	}
}

static bool run_instruction(struct program *program, struct cursor *code)
{
	u8 opcode = cursor_u8(code), operand = opcode & 0x3f;

	switch (opcode & 0xc0 ?: opcode) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_advance_loc:
		advance(program, operand);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(program, cursor_uint(code, 1UL << (opcode - DW_CFA_advance_loc1)));
		return true;
	case DW_CFA_offset:
		set_place(program, operand,
			  (struct place){ AT_CFA, factored(program, cursor_uleb(code)) });
		return true;
	case DW_CFA_restore:
		restore_place(program, operand);
		return true;
	case DW_CFA_def_cfa_offset:
		program->frame.cfa_offset = (s64)cursor_uleb(code);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		program->frame.cfa_offset = factored(program, cursor_sleb(code));
		return true;
	case DW_CFA_def_cfa_expression:
		program->frame.cfa_expression = match_cfa_expression(read_block(code));
		return true;
	case DW_CFA_remember_state:
		if (program->depth == MAX_REMEMBERED)
			return false;
		program->remembered[program->depth++] = program->frame;
		return true;
	case DW_CFA_restore_state:
		if (!program->depth)
			return false;
		program->frame = program->remembered[--program->depth];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb(code);
		return true;
	default:
		return run_on_register(program, opcode, code);
	}
}

static bool run(struct program *program, struct cursor code)
{
	while (cursor_left(&code))
		if (!run_instruction(program, &code))
			return false;
	return !code.failed;
}

void add_fde_rows(struct row_builder *builder, const struct fde *fde)
{
	struct program program;
	bool understood;

	/* Not an initialiser, which would clear all the remembered frames for each function. */
	program.cie = fde->cie;
	program.builder = NULL;
	program.address = program.depth = 0;
	/* Hand-written entries may leave the return address to the ABI. */
	program.frame = program.initial = (struct frame){ REGISTER_COUNT, .ip = { AT_CFA, -8 } };
	if (!row_builder_begin(builder, fde->start, fde->end))
		return;
	understood = run(&program, fde->cie->instructions);
	program.initial = program.frame;
	program.builder = builder;
	program.address = fde->start;
	understood = understood && run(&program, fde->instructions);
	/* libdw may know an instruction that we do not. */
	row_builder_add(builder, program.address,
			understood ? reduce(fde->cie, &program.frame) : full_rule);
}
