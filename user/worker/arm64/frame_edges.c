#include "worker/arm64/frame_edges.h"

#include "decode/frame.h"
#include "instructions.h"
#include "worker/arm64/frame_rules.h"

#define LONGEST_EDGE 64

struct code_with_cfi {
	struct row_builder *builder;
	u64 start;
	struct cursor code;
	struct unwind_rule body;
};

static u32 instruction(const struct code_with_cfi *function, u64 index)
{
	struct cursor at = cursor_from(function->code, INSTRUCTION_SIZE * index);

	return cursor_u32(&at);
}

/* By how many bytes an instruction lowers sp. False if it writes sp in some other way. */
static bool frame_growth(u32 code, s32 *growth)
{
	struct cursor bytes = cursor_over(&code, sizeof(code));
	struct instruction decoded;
	struct frame frame;

	decode_instruction(&bytes, 0, &decoded);
	frame_init(&frame);
	frame_apply(&frame, &decoded);
	*growth = -frame.registers[ARM64_SP].number;
	return frame.registers[ARM64_SP].kind == VALUE_STACK;
}

static void add_row(const struct code_with_cfi *function, u64 index, struct unwind_rule rule)
{
	row_builder_add(function->builder, function->start + INSTRUCTION_SIZE * index,
			rule.kind == RULE_FULL ? function->body : rule);
}

/* With the return address where the body has it, but so many bytes from sp to the CFA. */
static struct unwind_rule with_size(struct unwind_rule body, s32 size)
{
	s64 return_at = 8LL * (body.slot < 0 ? body.slot : body.slot - body.words);

	return rule_with_record(RULE_FROM_SP, size, return_at, body.fp);
}

/* The first of the instructions before @end that run straight on to it, with sp in plain sight. */
static u64 start_of_stretch(const struct code_with_cfi *function, u64 first, u64 end)
{
	u64 start = end;
	s32 growth;

	while (start > first && end - start < LONGEST_EDGE &&
	       !is_branch(instruction(function, start - 1)) &&
	       frame_growth(instruction(function, start - 1), &growth))
		start--;
	return start;
}

static void add_prologue(const struct code_with_cfi *function, u64 end)
{
	u64 index = end;
	bool has_set_fp = false;
	s32 size = 0, growth;

	while (index && end - index < LONGEST_EDGE && !is_branch(instruction(function, index - 1)))
		index--;
	add_row(function, 0, rule_without_frame());
	while (index < end && frame_growth(instruction(function, index), &growth)) {
		size += growth;
		has_set_fp |= sets_fp(instruction(function, index));
		add_row(function, ++index,
			has_set_fp ? with_size(function->body, size)
				   : rule_with_link(size, ARM64_LR, FP_UNCHANGED));
	}
	add_row(function, MIN(index + 1, end), function->body);
}

/* A jump leaves the function if the frame has just been taken down, and is then a call. */
static bool is_exit(const struct code_with_cfi *function, u64 index)
{
	u32 code = instruction(function, index);
	s32 size = 0, growth;

	if (is_return(code))
		return true;
	if (!is_jump(code) && !is_indirect_jump(code))
		return false;
	for (u64 i = start_of_stretch(function, 0, index); i < index; i++)
		size += frame_growth(instruction(function, i), &growth) ? growth : 0;
	return size < 0;
}

static void add_epilogue(const struct code_with_cfi *function, u64 first, u64 exit)
{
	enum fp_place fp = function->body.fp == FP_UNKNOWN ? FP_UNKNOWN : FP_UNCHANGED;
	u64 start = start_of_stretch(function, first, exit), restored = start;
	s32 size = 0, growth = 0;

	for (u64 i = start; i < exit; i++) {
		frame_growth(instruction(function, i), &growth);
		size -= growth;
		if (loads_link(instruction(function, i)) && function->body.kind != RULE_IN_REGISTER)
			restored = i + 1;
	}
	for (u64 i = start; i <= exit; i++) {
		add_row(function, i,
			i < restored ? with_size(function->body, size)
				     : rule_with_link(size, ARM64_LR, size ? fp : FP_UNCHANGED));
		frame_growth(instruction(function, i), &growth);
		size += growth;
	}
	add_row(function, exit + 1, function->body);
}

/* The row of the body, if the function has only that and no frame before it; or NULL. */
static const struct unwind_row *find_only_change(const struct unwind_row *rows, u32 count)
{
	u32 change = 0;

	while (change < count && same_rule(rows[change].rule, rule_without_frame()))
		change++;
	for (u32 i = change; i < count; i++)
		if (!same_rule(rows[i].rule, rows[change].rule))
			return NULL;
	return change && change < count && rule_needs_full(rows[change].rule, true) &&
			       rows[change].rule.kind != RULE_FULL
		       ? &rows[change]
		       : NULL;
}

void mend_frame_edges(struct row_builder *builder, const struct fde *fde)
{
	struct span *span = &vec_last(&builder->spans);
	const struct unwind_row *body =
		find_only_change(builder->rows.items + span->first_row, span->rows);
	struct code_with_cfi function = { builder, fde->start };
	u64 first;

	if (!body)
		return;
	function.code = elf_set_code(builder->set, fde->start);
	function.code = cursor_slice(&function.code, fde->end - fde->start);
	function.body = body->rule;
	first = (body->offset - span->offset) / INSTRUCTION_SIZE;
	if (function.code.failed)
		return;
	builder->rows.len = span->first_row;
	span->rows = 0;
	add_prologue(&function, first);
	for (u64 i = first; i < cursor_left(&function.code) / INSTRUCTION_SIZE; i++)
		if (is_exit(&function, i))
			add_epilogue(&function, first, i);
}
