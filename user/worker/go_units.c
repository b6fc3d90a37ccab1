/* Lines and inlined functions from Go's own table. */
#include "worker/units.h"

#define FUNCTIONS_PER_UNIT 128

/* Code that belongs to one inlined call, or to the function itself. */
struct stretch {
	u64 start, end;
	s32 call;
};

typedef VEC(struct stretch) stretches;

static u64 unit_end(const struct go_table *table, u64 id)
{
	return id < table->function_count ? MIN(id + FUNCTIONS_PER_UNIT, table->function_count) : 0;
}

void list_go_units(const struct go_table *table, unit_ranges *ranges)
{
	struct go_function first, last;

	for (u64 id = 0; id < table->function_count; id += FUNCTIONS_PER_UNIT)
		if (go_table_function(table, id, &first) &&
		    go_table_function(table, unit_end(table, id) - 1, &last))
			vec_push(ranges, { first.start, last.end, id });
}

static void add_lines(const struct go_table *table, const struct go_function *function,
		      struct unit_builder *unit)
{
	struct go_values lines = go_values_of(table, function, function->lines);
	struct go_values files = go_values_of(table, function, function->files);
	u64 address = function->start;
	u32 file = 0;

	while (address < function->end) {
		if (address >= lines.end && !go_values_next(&lines))
			break;
		if (address >= files.end) {
			if (!go_values_next(&files))
				break;
			file = string_pool_add(&unit->strings,
					       go_table_file(table, function, files.value));
		}
		unit_builder_add_line(unit, (struct line_row){ address, file, (u32)lines.value });
		address = MIN(lines.end, files.end);
	}
	unit_builder_add_line(unit, (struct line_row){ MIN(address, function->end) });
}

/* Returns how many calls there are. */
static u32 list_stretches(const struct go_table *table, const struct go_function *function,
			  stretches *list)
{
	struct go_values calls = go_values_of(table, function, function->inlined_calls);
	s32 last = -1;

	while (go_values_next(&calls) && calls.start < calls.end && calls.end <= function->end) {
		vec_push(list, { calls.start, calls.end, MAX(calls.value, -1) });
		last = MAX(last, calls.value);
	}
	return (u32)last + 1;
}

/* Call n becomes scope @first + n, and the function is the one before. Its lines are in @unit. */
static bool add_call(const struct go_inlined_call *call, const stretches *list, u32 first,
		     struct unit_builder *unit)
{
	size_t stretch =
		count_at_or_below(list->items, list->len, sizeof(*list->items), call->site);
	size_t line = count_at_or_below(unit->lines.items, unit->lines.len,
					sizeof(*unit->lines.items), call->site);
	u32 name = string_pool_add(&unit->strings, call->name), caller;

	if (!stretch || !line)
		return false;
	caller = first + list->items[stretch - 1].call;
	if (caller >= unit->scopes.len)
		return false;
	vec_push(&unit->scopes, { name, name, caller, unit->lines.items[line - 1].file,
				  unit->lines.items[line - 1].line });
	return true;
}

static bool add_scopes(const struct go_table *table, const struct go_function *function,
		       const stretches *list, u32 calls, struct unit_builder *unit)
{
	u32 name = string_pool_add(&unit->strings, function->name), first = unit->scopes.len + 1;
	struct go_inlined_call call;

	vec_push(&unit->scopes, { name, name });
	for (u32 i = 0; i < calls; i++)
		if (!go_table_inlined_call(table, function, i, &call) ||
		    !add_call(&call, list, first, unit))
			return false;
	return true;
}

/* A function gets all its inlined calls or none, since a part of a chain would be a wrong one. */
static void add_inlining(const struct go_table *table, const struct go_function *function,
			 struct unit_builder *unit)
{
	stretches list = { 0 };
	u32 calls = list_stretches(table, function, &list), own = unit->scopes.len;

	if (calls && add_scopes(table, function, &list, calls, unit)) {
		vec_push(&unit->ranges, { function->start, function->end, own });
		vec_for_each(stretch, &list)
			if (stretch->call >= 0)
				vec_push(&unit->ranges,
					 { stretch->start, stretch->end, own + 1 + stretch->call });
	} else {
		unit->scopes.len = own;
	}
	vec_deinit(&list);
}

void decode_go_unit(const struct go_table *table, u64 id, struct unit_builder *unit)
{
	struct go_function function;

	for (u64 i = id; i < unit_end(table, id); i++) {
		if (!go_table_function(table, i, &function))
			continue;
		add_lines(table, &function, unit);
		add_inlining(table, &function, unit);
	}
	unit_builder_settle_scopes(unit);
}
