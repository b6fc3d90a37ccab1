/* Go's table has lines. Its record of inlining lies outside it, where only the runtime looks. */
#include "worker/units.h"

#define FUNCTIONS_PER_UNIT 128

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

void decode_go_unit(const struct go_table *table, u64 id, struct unit_builder *unit)
{
	struct go_function function;

	for (u64 i = id; i < unit_end(table, id); i++)
		if (go_table_function(table, i, &function))
			add_lines(table, &function, unit);
}
