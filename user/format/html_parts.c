#include "format/html_parts.h"

#include "format/letters.h"

static bool is_at_place_of_culprit(const struct flame *flame, const struct flame_part *part)
{
	const struct flame_node *node = &flame->nodes.items[flame_culprit(flame, part->node)];

	return part->file == node->file && part->line == node->line;
}

static int compare_groups(const struct flame_part *a, const struct flame_part *b)
{
	int order = COMPARE(a->column, b->column) ?: COMPARE(a->node, b->node);

	order = order ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
	return order ?: COMPARE(a->process, b->process);
}

static int compare_parts(const void *left, const void *right)
{
	const struct flame_part *a = left, *b = right;

	return compare_groups(a, b) ?: COMPARE(a->step, b->step);
}

static void put_place(byte_vec *text, const struct flame *flame, const struct flame_part *part)
{
	if (is_at_place_of_culprit(flame, part)) {
		letters_add(text, 0);
		return;
	}
	letters_add(text, (u64)part->line + 1);
	letters_add(text, part->file);
}

static void put_steps(byte_vec *text, const struct flame_part *group, size_t count)
{
	letters_add(text, group->process);
	letters_add(text, count);
	for (size_t i = 0; i < count; i++) {
		letters_add(text, group[i].step - (i ? group[i - 1].step : 0));
		letters_add(text, group[i].value);
	}
}

static void write_column(struct json_writer *json, const struct flame *flame,
			 const struct flame_part *parts, size_t count, bool is_timed)
{
	byte_vec text = { 0 };

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_groups(&parts[first], &parts[end]))
			end++;
		letters_add(&text, parts[first].node - (first ? parts[first - 1].node : 0));
		put_place(&text, flame, &parts[first]);
		if (is_timed)
			put_steps(&text, &parts[first], end - first);
		else
			letters_add(&text, parts[first].value);
	}
	letters_write(json, NULL, &text);
}

void html_write_parts(struct json_writer *json, const struct flame *flame, bool is_timed)
{
	VEC(struct flame_part) parts = { 0 };

	table_for_each(const struct flame_part, part, &flame->parts) {
		if (is_timed || !is_at_place_of_culprit(flame, part))
			vec_push(&parts, *part);
	}
	if (!parts.len)
		return;
	vec_sort(&parts, compare_parts);
	json_begin_array(json, "parts");
	for (size_t column = 0, first = 0, end = 0; column < flame->columns; column++) {
		while (end < parts.len && parts.items[end].column == column)
			end++;
		write_column(json, flame, parts.items + first, end - first, is_timed);
		first = end;
	}
	json_end_array(json);
	vec_deinit(&parts);
}
