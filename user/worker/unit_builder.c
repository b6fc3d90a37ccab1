#include "worker/unit_builder.h"

#include "base/io.h"

typedef VEC(struct scope_row) scope_rows;

void unit_builder_init(struct unit_builder *builder)
{
	*builder = (struct unit_builder){ 0 };
	string_pool_init(&builder->strings);
	vec_push(&builder->scopes, { 0 });
}

void unit_builder_deinit(struct unit_builder *builder)
{
	vec_deinit(&builder->lines);
	vec_deinit(&builder->scopes);
	vec_deinit(&builder->ranges);
	string_pool_deinit(&builder->strings);
}

void unit_builder_add_line(struct unit_builder *builder, struct line_row row)
{
	__typeof__(&builder->lines) lines = &builder->lines;

	if (lines->len && vec_last(lines).address == row.address)
		lines->len--;
	if (!lines->len || vec_last(lines).line != row.line || vec_last(lines).file != row.file)
		vec_push(lines, row);
}

/* An inner scope has a higher number than those around it. */
static int outermost_first(const void *left, const void *right)
{
	const struct scope_range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->scope, b->scope);
}

static void add_row(scope_rows *rows, u64 address, u32 scope)
{
	if (rows->len && vec_last(rows).address >= address)
		address = rows->items[--rows->len].address;
	if (!rows->len || vec_last(rows).scope != scope)
		vec_push(rows, { address, scope });
}

static void flatten(struct unit_builder *builder, scope_rows *rows)
{
	VEC(struct scope_range) open = { 0 };

	vec_sort(&builder->ranges, outermost_first);
	vec_push(&builder->ranges, { UINT64_MAX, UINT64_MAX });
	vec_for_each(range, &builder->ranges) {
		while (open.len && vec_last(&open).end <= range->start) {
			u64 end = open.items[--open.len].end;

			add_row(rows, end, open.len ? vec_last(&open).scope : 0);
		}
		add_row(rows, range->start, range->scope);
		vec_push(&open, *range);
	}
	vec_deinit(&open);
}

void unit_builder_put(struct unit_builder *builder, u64 id, byte_vec *flat)
{
	AUTO_BYTES byte_vec unit = { 0 };
	scope_rows rows = { 0 };

	flatten(builder, &rows);
	flat_put_vec(&unit, &builder->lines);
	flat_put_vec(&unit, &rows);
	flat_put_vec(&unit, &builder->scopes);
	flat_put_vec(&unit, &builder->strings.text);
	vec_append(flat, &id, sizeof(id));
	flat_put_vec(flat, &unit);
	vec_deinit(&rows);
}
