#include "worker/row_builder.h"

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

/* The patches of one layer, as the rows beneath them go by. */
struct overlay {
	const struct patch *next, *end;
	bool is_inside; /* of the next */
	u64 done;
	struct unwind_rule beneath;
};

struct table_writer {
	struct outlet *outlet;
	struct overlay overlays[LAYERS];
	struct unwind_row latest;   /* not written yet */
	struct unwind_rule written; /* last */
};

static void write_latest(struct table_writer *writer)
{
	if (writer->latest.offset && same_rule(writer->latest.rule, writer->written))
		return;
	vec_append(writer->outlet->flat, &writer->latest, sizeof(writer->latest));
	writer->written = writer->latest.rule;
	outlet_drain(writer->outlet);
}

static void emit(struct table_writer *writer, int layer, struct unwind_row row);

/* Gives the layer above a row for each start and end of a patch below @offset. */
static inline void pass_patches(struct table_writer *writer, int layer, u64 offset)
{
	struct overlay *overlay = &writer->overlays[layer];

	for (; overlay->next != overlay->end; overlay->next++) {
		const struct patch *patch = overlay->next;
		u64 start = MAX(patch->offset, overlay->done);

		if (patch->end <= start)
			continue;
		if (start >= offset)
			return;
		if (!overlay->is_inside)
			emit(writer, layer + 1, (struct unwind_row){ start, patch->rule });
		overlay->is_inside = patch->end >= offset;
		if (overlay->is_inside)
			return;
		overlay->done = patch->end;
		emit(writer, layer + 1, (struct unwind_row){ patch->end, overlay->beneath });
	}
}

/* A row replaces one at the same offset, and is left out if it changes nothing. */
static void emit(struct table_writer *writer, int layer, struct unwind_row row)
{
	for (; layer < LAYERS; layer++) {
		pass_patches(writer, layer, row.offset);
		writer->overlays[layer].beneath = row.rule;
		if (writer->overlays[layer].is_inside)
			return;
	}
	if (row.offset != writer->latest.offset)
		write_latest(writer);
	writer->latest = row;
}

static void emit_spans(struct table_writer *writer, struct row_builder *builder)
{
	u64 done = 0;

	emit(writer, 0, (struct unwind_row){ 0, builder->elsewhere });
	row_builder_sort(builder);
	vec_for_each(span, &builder->spans) {
		if (span->end <= done)
			continue;
		for (u32 i = 0; i < span->rows; i++) {
			struct unwind_row row = builder->rows.items[span->first_row + i];

			row.offset = MAX(row.offset, done);
			emit(writer, 0, row);
		}
		done = span->end;
		emit(writer, 0, (struct unwind_row){ done, builder->elsewhere });
	}
	vec_for_each(segment, &builder->set->segments)
		done = MAX(done, MIN(segment->offset + segment->size, UINT32_MAX));
	emit(writer, 0, (struct unwind_row){ done, NO_RULE });
}

void row_builder_put(struct row_builder *builder, struct outlet *outlet)
{
	struct table_writer writer = { outlet };

	for (int layer = 0; layer < LAYERS; layer++) {
		patch_vec *patches = &builder->patches[layer];

		vec_sort(patches, compare_leading_u64);
		if (patches->len)
			writer.overlays[layer] =
				(struct overlay){ patches->items, patches->items + patches->len };
	}
	emit_spans(&writer, builder);
	for (int layer = 0; layer < LAYERS; layer++)
		pass_patches(&writer, layer, UINT64_MAX);
	write_latest(&writer);
}
