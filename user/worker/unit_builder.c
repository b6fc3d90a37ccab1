#include "worker/unit_builder.h"

#include "base/io.h"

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
	vec_deinit(&builder->scope_rows);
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

/* The real function that @scope is, or is inlined into. */
static u32 function_of(const struct unit_builder *builder, u32 scope)
{
	while (builder->scopes.items[scope].inlined_into)
		scope = builder->scopes.items[scope].inlined_into;
	return scope;
}

/* At one start: real functions, the best name first; then inlined ones, the outermost first. */
static int compare_ranges(const void *left, const void *right, void *context)
{
	const struct scope_range *a = left, *b = right;
	const struct unit_builder *builder = context;
	const struct scope *one = &builder->scopes.items[a->scope];
	const struct scope *other = &builder->scopes.items[b->scope];
	const char *text = builder->strings.text.items;
	int order =
		COMPARE(a->start, b->start) ?: COMPARE(!other->inlined_into, !one->inlined_into);

	if (!order && !one->inlined_into)
		order = is_better_alias(text + other->name, text + one->name) -
			is_better_alias(text + one->name, text + other->name);
	return order ?: COMPARE(a->scope, b->scope);
}

/* Whether @range is of a function that was folded into that of @around. */
static bool is_folded(const struct unit_builder *builder, const struct scope_range *range,
		      const struct scope_range *around)
{
	if (!builder->scopes.items[range->scope].inlined_into)
		return range->start == around->start;
	return function_of(builder, range->scope) != function_of(builder, around->scope);
}

static void add_row(struct unit_builder *builder, u64 address, u32 scope)
{
	__typeof__(&builder->scope_rows) rows = &builder->scope_rows;

	if (rows->len && vec_last(rows).address >= address)
		address = rows->items[--rows->len].address;
	if (!rows->len || vec_last(rows).scope != scope)
		vec_push(rows, { address, scope });
}

void unit_builder_settle_scopes(struct unit_builder *builder)
{
	VEC(struct scope_range) open = { 0 };

	vec_sort_with(&builder->ranges, compare_ranges, builder);
	vec_push(&builder->ranges, { UINT64_MAX, UINT64_MAX });
	vec_for_each(range, &builder->ranges) {
		while (open.len && vec_last(&open).end <= range->start) {
			u64 end = open.items[--open.len].end;

			add_row(builder, end, open.len ? vec_last(&open).scope : 0);
		}
		if (open.len && is_folded(builder, range, &vec_last(&open)))
			continue;
		add_row(builder, range->start, range->scope);
		vec_push(&open, *range);
	}
	vec_deinit(&open);
}

void unit_builder_put(struct unit_builder *builder, u64 id, byte_vec *flat)
{
	AUTO_BYTES byte_vec unit = { 0 };

	flat_put_vec(&unit, &builder->lines);
	flat_put_vec(&unit, &builder->scope_rows);
	flat_put_vec(&unit, &builder->scopes);
	flat_put_vec(&unit, &builder->strings.text);
	flat_put_text(&unit, builder->fault);
	flat_put_text(&unit, builder->split_fault);
	vec_append(flat, &id, sizeof(id));
	flat_put_vec(flat, &unit);
}
