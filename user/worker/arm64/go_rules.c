/* A Go function that has a frame keeps its return address at the bottom, and fp just below that. */
#include "instructions.h"
#include "worker/architecture.h"
#include "worker/arm64/frame_rules.h"

/* stur fp, [sp, #-8] */
#define SAVE_FP 0xf81f83fd
/* Through which a made-up call returns, once it has put back the link register that it found. */
#define SCRATCH_REGISTER 27

/* Assembly may lower sp further than the @frame that its prologue has made. */
static void add_stretch(struct row_builder *builder, const struct go_values *sizes, s64 frame,
			enum rule_kind kind)
{
	struct cursor code = elf_set_code(builder->set, sizes->start);
	u64 start = sizes->start;
	s64 size = sizes->value;

	if (kind == RULE_INJECTED && size <= 0) {
		row_builder_add(builder, start,
				size ? rule_with_link(0, SCRATCH_REGISTER, FP_UNCHANGED)
				     : (struct unwind_rule){ RULE_INJECTED, .slot = ARM64_LR });
		return;
	}
	if (size <= 0 || size < frame) {
		row_builder_add(builder, start, rule_with_link(size, ARM64_LR, FP_UNCHANGED));
		return;
	}
	if (cursor_u32(&code) == SAVE_FP) {
		row_builder_add(builder, start, rule_with_record(kind, size, -frame, FP_UNCHANGED));
		start += INSTRUCTION_SIZE;
	}
	row_builder_add(builder, start, rule_with_record(kind, size, -frame, FP_IN_RECORD));
}

/* C calls crosscall2, which keeps a record as C would, but never points fp at it. */
static void add_stretch_like_c(struct row_builder *builder, const struct go_values *sizes)
{
	struct cursor code = elf_set_code(builder->set, sizes->start);

	row_builder_add(builder, sizes->start,
			rule_with_link(sizes->value, ARM64_LR, FP_UNCHANGED));
	for (u64 next = sizes->start + INSTRUCTION_SIZE; next < sizes->end && !code.failed;
	     next += INSTRUCTION_SIZE) {
		u32 instruction = cursor_u32(&code);
		s64 return_at = 8LL * signed_bits_of(instruction, 15, 7) + 8 - sizes->value;

		if (stores_record(instruction))
			row_builder_add(builder, next,
					rule_with_record(RULE_FROM_SP, sizes->value, return_at,
							 FP_UNCHANGED));
	}
}

static void add_frame_sizes(struct row_builder *builder, const struct go_table *table,
			    const struct go_function *function, enum rule_kind kind)
{
	struct go_values sizes = go_values_of(table, function, function->frame_sizes);
	bool is_like_c = !strcmp(function->name, "crosscall2");
	s64 frame = 0;

	if (!row_builder_begin(builder, function->start, function->end))
		return;
	while (go_values_next(&sizes)) {
		frame = frame ?: sizes.value;
		if (is_like_c)
			add_stretch_like_c(builder, &sizes);
		else
			add_stretch(builder, &sizes, frame, kind);
	}
}

/* Both threads come back from its system call, and all after the parent's return is the child's. */
static void add_clone(struct row_builder *builder, const struct go_function *function)
{
	struct cursor code = elf_set_code(builder->set, function->start);
	u32 instruction = 0;

	if (!row_builder_begin(builder, function->start, function->end))
		return;
	row_builder_add(builder, function->start, rule_without_frame());
	for (u64 next = function->start + INSTRUCTION_SIZE;
	     next < function->end && instruction != RET && !code.failed; next += INSTRUCTION_SIZE) {
		instruction = cursor_u32(&code);
		if (instruction == SVC_0 || instruction == RET)
			row_builder_add(builder, next,
					(struct unwind_rule){ instruction == RET ? RULE_ENTRY
										 : RULE_CLONE });
	}
}

void add_go_rows(struct row_builder *builder, const struct go_table *table,
		 const struct go_function *function)
{
	if (!strcmp(function->name, GO_MORESTACK))
		row_builder_add_span(builder, function->start, function->end,
				     rule_of_kind(RULE_GOROUTINE));
	else if (go_is_root(function))
		row_builder_add_span(builder, function->start, function->end,
				     (struct unwind_rule){ RULE_ENTRY });
	else if (!strcmp(function->name, "runtime.clone"))
		add_clone(builder, function);
	else if (function->flags & GO_WRITES_SP)
		row_builder_add_span(builder, function->start, function->end,
				     (struct unwind_rule){ RULE_OTHER_STACK });
	else if (!strcmp(function->name, "runtime.asyncPreempt") ||
		 !strcmp(function->name, "runtime.sigpanic"))
		add_frame_sizes(builder, table, function, RULE_INJECTED);
	else
		add_frame_sizes(builder, table, function, RULE_FROM_SP);
}
