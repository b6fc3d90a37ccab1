#include "tables/unit.h"

#define MAX_INLINE_DEPTH 256

void unit_init(struct unit *unit, struct cursor flat)
{
	flat_take(&flat, &unit->lines);
	flat_take(&flat, &unit->scope_rows);
	flat_take(&flat, &unit->scopes);
	flat_take(&flat, &unit->strings);
	flat_take(&flat, &unit->fault);
	flat_take(&flat, &unit->split_fault);
	if (flat.failed)
		*unit = (struct unit){ 0 };
}

/* Fills @chain, innermost first. */
static size_t find_scopes(const struct unit *unit, u64 address, const struct scope **chain)
{
	const struct scope_row *row = flat_find(&unit->scope_rows, address);
	size_t depth = 0, limit = unit->scopes.len;

	for (u32 at = row ? row->scope : 0; at && at < limit && depth < MAX_INLINE_DEPTH;) {
		chain[depth++] = &unit->scopes.items[at];
		limit = at;
		at = unit->scopes.items[at].inlined_into;
	}
	return depth;
}

u32 unit_function_of(const struct unit *unit, const struct scope_row *row)
{
	const struct scope *chain[MAX_INLINE_DEPTH];
	size_t depth = find_scopes(unit, row->address, chain);

	return depth ? chain[depth - 1] - unit->scopes.items : 0;
}

static void take_names(struct named_frame *frame, const struct unit *unit,
		       const struct scope *scope)
{
	frame->linkage_name = flat_string(&unit->strings, scope->linkage_name);
	frame->name =
		*frame->linkage_name ? flat_string(&unit->strings, scope->name) : UNKNOWN_NAME;
}

struct named_frame unit_function_at(const struct unit *unit, u64 address)
{
	struct named_frame function = { .name = "", .linkage_name = "" };
	const struct scope *chain[MAX_INLINE_DEPTH];
	size_t depth = find_scopes(unit, address, chain);

	if (depth)
		take_names(&function, unit, chain[depth - 1]);
	return function;
}

void unit_name(const struct unit *unit, u64 address, struct named_frame frame, struct names *names)
{
	const struct line_row *line = flat_find(&unit->lines, address);
	const struct scope *chain[MAX_INLINE_DEPTH];
	size_t depth = find_scopes(unit, address, chain);

	/* A function's line is where it calls the next one in. */
	for (; depth > 1; depth--) {
		const struct scope *callee = chain[depth - 2];

		frame.file = flat_string(&unit->strings, callee->call_file);
		frame.line = callee->call_line;
		names_add(names, frame);
		take_names(&frame, unit, callee);
		frame.inlined = true;
	}
	frame.file = flat_string(&unit->strings, line ? line->file : 0);
	frame.line = line ? line->line : 0;
	names_add(names, frame);
}
