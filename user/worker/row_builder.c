#include "worker/row_builder.h"

#include "tables/flat.h"

void row_builder_deinit(struct row_builder *builder)
{
	vec_deinit(&builder->spans);
	vec_deinit(&builder->rows);
	for (int layer = 0; layer < LAYERS; layer++)
		vec_deinit(&builder->patches[layer]);
}

static bool locate(const struct row_builder *builder, u64 start, u64 end, u64 *offset)
{
	return start < end && elf_set_offset(builder->set, start, offset) && *offset < UINT32_MAX &&
	       end - start < UINT32_MAX - *offset;
}

bool row_builder_begin(struct row_builder *builder, u64 start, u64 end)
{
	u64 offset;

	if (!locate(builder, start, end, &offset))
		return false;
	builder->bias = start - offset;
	builder->is_sorted = false;
	vec_push(&builder->spans, { offset, offset + (end - start), builder->rows.len });
	return true;
}

void row_builder_add(struct row_builder *builder, u64 address, struct unwind_rule rule)
{
	struct span *span = &vec_last(&builder->spans);
	u64 offset = address - builder->bias;

	if (offset < span->offset || offset >= span->end ||
	    (span->rows && offset < vec_last(&builder->rows).offset))
		return;
	vec_push(&builder->rows, { offset, rule });
	span->rows++;
}

void row_builder_add_span(struct row_builder *builder, u64 start, u64 end, struct unwind_rule rule)
{
	if (row_builder_begin(builder, start, end))
		row_builder_add(builder, start, rule);
}

void row_builder_patch(struct row_builder *builder, enum layer layer, u64 start, u64 end,
		       struct unwind_rule rule)
{
	u64 offset;

	if (locate(builder, start, end, &offset))
		vec_push(&builder->patches[layer], { offset, offset + (end - start), rule });
}

void row_builder_plant(struct row_builder *builder, u64 address)
{
	row_builder_patch(builder, LAYER_CORRECTED, address - 1, address,
			  rule_of_kind(RULE_PLANTED));
}

bool row_builder_covers(const struct row_builder *builder, u64 address)
{
	u64 offset;

	if (elf_set_offset(builder->set, address, &offset))
		vec_for_each(span, &builder->spans)
			if (offset >= span->offset && offset < span->end)
				return true;
	return false;
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->first_row, b->first_row);
}

void row_builder_sort(struct row_builder *builder)
{
	if (!builder->is_sorted)
		vec_sort(&builder->spans, compare_spans);
	builder->is_sorted = true;
}

/* A row replaces one at the same offset, and is left out if it changes nothing. */
static inline void emit(row_vec *table, struct unwind_row row)
{
	if (table->len && vec_last(table).offset == row.offset)
		table->len--;
	if (!table->len || !same_rule(vec_last(table).rule, row.rule))
		vec_push(table, row);
}

static row_vec join_spans(struct row_builder *builder)
{
	row_vec table = { 0 };
	u64 done = 0;

	vec_reserve(&table, 2 + builder->rows.len + builder->spans.len);
	emit(&table, (struct unwind_row){ 0, builder->elsewhere });
	row_builder_sort(builder);
	vec_for_each(span, &builder->spans) {
		if (span->end <= done)
			continue;
		for (u32 i = 0; i < span->rows; i++) {
			struct unwind_row row = builder->rows.items[span->first_row + i];

			row.offset = MAX(row.offset, done);
			emit(&table, row);
		}
		done = span->end;
		emit(&table, (struct unwind_row){ done, builder->elsewhere });
	}
	vec_for_each(segment, &builder->set->segments)
		done = MAX(done, MIN(segment->offset + segment->size, UINT32_MAX));
	emit(&table, (struct unwind_row){ done, NO_RULE });
	return table;
}

/* Copies the rows from *@next on that begin by @offset. Only the first may repeat what is there. */
static void copy_rows(row_vec *table, const row_vec *rows, size_t *next, u64 offset)
{
	size_t end = *next;

	while (end < rows->len && rows->items[end].offset <= offset)
		end++;
	if (end == *next)
		return;
	emit(table, rows->items[*next]);
	vec_append(table, rows->items + *next + 1, end - *next - 1);
	*next = end;
}

/* Writes @rows, with @patches over them, to @table. */
static void apply_patches(row_vec *table, const row_vec *rows, patch_vec *patches)
{
	size_t next = 0;
	u64 done = 0;

	table->len = 0;
	vec_sort(patches, compare_leading_u64);
	vec_for_each(patch, patches) {
		if (patch->end <= done)
			continue;
		copy_rows(table, rows, &next, patch->offset);
		emit(table, (struct unwind_row){ MAX(patch->offset, done), patch->rule });
		done = patch->end;
		while (next < rows->len && rows->items[next].offset <= done)
			next++;
		emit(table, (struct unwind_row){ done, rows->items[next - 1].rule });
	}
	copy_rows(table, rows, &next, UINT64_MAX);
}

void row_builder_put(struct row_builder *builder, byte_vec *flat)
{
	row_vec table = join_spans(builder);

	/* The spans have given up their rows, so that room serves again. */
	for (int layer = 0; layer < LAYERS; layer++) {
		row_vec unpatched = table;

		if (!builder->patches[layer].len)
			continue;
		table = builder->rows;
		builder->rows = unpatched;
		apply_patches(&table, &unpatched, &builder->patches[layer]);
	}
	vec_deinit(&builder->rows);
	flat_put_vec(flat, &table);
	vec_deinit(&table);
}
