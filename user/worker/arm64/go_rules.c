/* A Go function that has a frame keeps its return address at the bottom, and fp just below that. */
#include "worker/architecture.h"
#include "worker/arm64/frame_rules.h"

/* stur fp, [sp, #-8] */
#define SAVE_FP 0xf81f83fd

static void add_stretch(struct row_builder *builder, const struct go_values *sizes,
			enum rule_kind kind)
{
	struct cursor code = elf_set_code(builder->set, sizes->start);
	u64 start = sizes->start;
	s64 size = sizes->value;

	if (size <= 0) {
		/* Where it ends, a made-up call has put back the link register that it found. */
		row_builder_add(builder, start,
				size || kind == RULE_INJECTED ? NO_RULE : rule_without_frame());
		return;
	}
	if (cursor_u32(&code) == SAVE_FP) {
		row_builder_add(builder, start, rule_with_record(kind, size, -size, FP_UNCHANGED));
		start += sizeof(u32);
	}
	row_builder_add(builder, start, rule_with_record(kind, size, -size, FP_IN_RECORD));
}

static void add_frame_sizes(struct row_builder *builder, const struct go_table *table,
			    const struct go_function *function, enum rule_kind kind)
{
	struct go_values sizes = go_values_of(table, function, function->frame_sizes);

	if (row_builder_begin(builder, function->start, function->end))
		while (go_values_next(&sizes))
			add_stretch(builder, &sizes, kind);
}

void add_go_rows(struct row_builder *builder, const struct go_table *table,
		 const struct go_function *function)
{
	if (go_is_root(function))
		row_builder_add_span(builder, function->start, function->end,
				     (struct unwind_rule){ RULE_ENTRY });
	else if (function->flags & GO_WRITES_SP)
		row_builder_add_span(builder, function->start, function->end,
				     (struct unwind_rule){ RULE_OTHER_STACK });
	else if (!strcmp(function->name, "runtime.asyncPreempt") ||
		 !strcmp(function->name, "runtime.sigpanic"))
		add_frame_sizes(builder, table, function, RULE_INJECTED);
	else
		add_frame_sizes(builder, table, function, RULE_FROM_SP);
}
