#include "worker/cfi_program.h"

#include <dwarf.h>

#include "worker/architecture.h"

#define MAX_REMEMBERED 16

struct program {
	const struct cie *cie;
	struct row_builder *builder; /* NULL while the CIE's own instructions run */
	u64 address;
	struct cfi_frame frame, initial, remembered[MAX_REMEMBERED];
	size_t depth;
};

/* NULL for a register that no walk follows. */
static struct place *place_of(const struct cie *cie, struct cfi_frame *frame, u64 number)
{
	if (number == cie->return_register)
		return &frame->places[REGISTER_IP];
	number = register_of_column(cie->word_size, number);
	return number < REGISTER_COUNT && number != REGISTER_IP ? &frame->places[number] : NULL;
}

static struct place place_by_number(int kind, s64 value)
{
	return value == (s32)value ? (struct place){ kind, (s32)value }
				   : (struct place){ ELSEWHERE };
}

static struct place place_by_expression(const struct cie *cie, struct cursor expression)
{
	u8 number = cursor_u8(&expression) - DW_OP_breg0;
	bool is_plain = number <= DW_OP_breg31 - DW_OP_breg0 && !cursor_sleb(&expression) &&
			!expression.failed && !cursor_left(&expression);

	return (struct place){ is_plain ? AT_REGISTER : ELSEWHERE,
			       (s32)register_of_column(cie->word_size, number) };
}

static void advance(struct program *program, u64 units)
{
	if (program->builder)
		row_builder_add(program->builder, program->address,
				rule_of_cfi(program->cie, &program->frame));
	program->address += units * program->cie->code_alignment;
}

static s64 factored(const struct program *program, u64 units)
{
	return (s64)(units * (u64)program->cie->data_alignment);
}

static void set_place(struct program *program, u64 number, struct place place)
{
	struct place *known = place_of(program->cie, &program->frame, number);

	if (known)
		*known = place;
}

static void restore_place(struct program *program, u64 number)
{
	const struct place *initial = place_of(program->cie, &program->initial, number);

	if (initial)
		set_place(program, number, *initial);
}

static struct cursor read_block(struct cursor *code)
{
	return cursor_slice(code, cursor_uleb(code));
}

/* The instructions whose first operand is a register. False if @opcode is not one. */
static bool run_on_register(struct program *program, u8 opcode, struct cursor *code)
{
	u64 number = cursor_uleb(code);
	struct cfi_frame *frame = &program->frame;

	switch (opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		frame->cfa_offset = opcode == DW_CFA_def_cfa ? (s64)cursor_uleb(code)
							     : factored(program, cursor_sleb(code));
		/* fall through */
	case DW_CFA_def_cfa_register:
		frame->cfa_register = register_of_column(program->cie->word_size, number);
		frame->has_cfa_expression = false;
		return true;
	case DW_CFA_offset_extended:
		set_place(program, number,
			  place_by_number(AT_CFA, factored(program, cursor_uleb(code))));
		return true;
	case DW_CFA_offset_extended_sf:
		set_place(program, number,
			  place_by_number(AT_CFA, factored(program, cursor_sleb(code))));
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
		set_place(program, number,
			  place_by_number(IN_REGISTER,
					  (s64)register_of_column(program->cie->word_size,
								  cursor_uleb(code))));
		return true;
	case DW_CFA_expression:
		set_place(program, number, place_by_expression(program->cie, read_block(code)));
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
	/* These two say that a return address is signed, and we take any signature off. */
	case DW_CFA_GNU_window_save:
	case DW_CFA_GNU_window_save - 1:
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
			  place_by_number(AT_CFA, factored(program, cursor_uleb(code))));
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
		program->frame.has_cfa_expression = true;
		program->frame.cfa_expression = read_block(code);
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
	program.frame = program.initial = (struct cfi_frame){ REGISTER_COUNT };
	if (!row_builder_begin(builder, fde->start, fde->end))
		return;
	understood = run(&program, fde->cie->instructions);
	program.initial = program.frame;
	program.builder = builder;
	program.address = fde->start;
	understood = understood && run(&program, fde->instructions);
	/* libdw may know an instruction that we do not, or the entry may be damaged. */
	vec_last(&builder->spans).is_doubted = !understood;
	row_builder_add(builder, program.address,
			rule_of_cfi(fde->cie, understood ? &program.frame : NULL));
}
