#include "worker/row_builder.h"

#include "tables/flat.h"

void row_builder_deinit(struct row_builder *builder)
{
	vec_deinit(&builder->spans);
	vec_deinit(&builder->rows);
}

bool row_builder_begin(struct row_builder *builder, u64 start, u64 end)
{
	u64 offset;

	if (start >= end || !elf_set_offset(builder->set, start, &offset) || offset >= UINT32_MAX ||
	    end - start >= UINT32_MAX - offset)
		return false;
	builder->bias = start - offset;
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

/* A row replaces one at the same offset, and is left out if it changes nothing. */
static void emit(struct unwind_row *table, size_t *count, struct unwind_row row)
{
	if (*count && table[*count - 1].offset == row.offset)
		--*count;
	if (!*count || !same_rule(table[*count - 1].rule, row.rule))
		table[(*count)++] = row;
}

void row_builder_put(struct row_builder *builder, byte_vec *flat)
{
	AUTO_FREE struct unwind_row *table =
		must_reallocarray(NULL, 1 + builder->rows.len + builder->spans.len, sizeof(*table));
	size_t count = 0;
	u64 done = 0;

	emit(table, &count, (struct unwind_row){ 0 });
	vec_sort(&builder->spans, compare_spans);
	vec_for_each(span, &builder->spans) {
		if (span->end <= done)
			continue;
		for (u32 i = 0; i < span->rows; i++) {
			struct unwind_row row = builder->rows.items[span->first_row + i];

			row.offset = MAX(row.offset, done);
			emit(table, &count, row);
		}
		done = span->end;
		emit(table, &count, (struct unwind_row){ done });
	}
	flat_put(flat, table, count * sizeof(*table));
}
