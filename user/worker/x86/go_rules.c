#include "base/prefix.h"
#include "worker/architecture.h"

static void add_frame_sizes(struct row_builder *builder, const struct go_table *table,
			    const struct go_function *function)
{
	struct go_values sizes = go_values_of(table, function, function->frame_sizes);

	if (!row_builder_begin(builder, function->start, function->end))
		return;
	while (go_values_next(&sizes)) {
		struct unwind_rule rule = { RULE_NONE };

		if (sizes.value >= 0 && sizes.value % 8 == 0 &&
		    sizes.value / 8 < MOST_LARGE_WORDS) {
			rule = rule_from_sp(sizes.value / 8 + 1);
			rule.bp_slot = sizes.value ? SLOT_FIRST : SLOT_UNCHANGED;
			rule.bx_slot = SLOT_UNKNOWN;
		}
		row_builder_add(builder, sizes.start, rule);
	}
}

void add_go_rows(struct row_builder *builder, const struct go_table *table,
		 const struct go_function *function)
{
	struct go_function own = *function;

	/* Leave the last byte, which is padding, to a trampoline that may follow. */
	own.end -= own.end - own.start > 1;
	if (starts_with(own.name, "runtime.sigreturn"))
		row_builder_add_span(builder, own.start - 1, own.end,
				     (struct unwind_rule){ RULE_SIGNAL });
	else if (!strcmp(own.name, GO_MORESTACK))
		row_builder_add_span(builder, own.start, own.end, rule_of_kind(RULE_GOROUTINE));
	else if (go_is_root(&own))
		row_builder_add_span(builder, own.start, own.end,
				     (struct unwind_rule){ RULE_ENTRY });
	else if (own.flags & GO_WRITES_SP)
		row_builder_add_span(builder, own.start, own.end,
				     (struct unwind_rule){ RULE_OTHER_STACK });
	else
		add_frame_sizes(builder, table, &own);
}
