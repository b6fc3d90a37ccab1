/* The counts are as recorded: scaled ones would misstate their noise to whoever reads them back. */
#include <inttypes.h>

#include "format/format.h"
#include "format/text.h"

struct line {
	const char *stack;
	u64 values[SIDES];
};

struct lines {
	struct interner stacks;
	VEC(struct line) by_stack;
};

static void add_side(struct lines *lines, struct view *view, enum side side)
{
	AUTO_FREE char **names = must_calloc(view->labels.len, sizeof(*names));
	struct view_sample sample;
	byte_vec text = { 0 };

	for (u32 i = 0; i < view->labels.len; i++)
		names[i] = text_clean_folded(view_string(view, view_label(view, i)->text));
	for (u32 i = 0; i < view_size(view); i++) {
		string_id stack;

		if (!view_get(view, i, &sample) || !sample.value)
			continue;
		text.len = 0;
		for (u32 level = 0; level < sample.depth; level++) {
			const char *name = names[sample.labels[level]];

			vec_append(&text, name, strlen(name));
			vec_push(&text, ';');
		}
		stack = intern_n(&lines->stacks, (const char *)text.items, text.len - 1);
		if (stack > lines->by_stack.len)
			vec_push(&lines->by_stack,
				 (struct line){ interned(&lines->stacks, stack) });
		lines->by_stack.items[stack - 1].values[side] += sample.value;
	}
	for (u32 i = 0; i < view->labels.len; i++)
		free(names[i]);
	vec_deinit(&text);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return strcmp(a->stack, b->stack);
}

struct error *folded_write_diff(FILE *out, const struct comparison *comparison,
				const struct format_options *options __attribute__((unused)))
{
	struct lines lines = { 0 };

	interner_init(&lines.stacks);
	vec_reserve(&lines.by_stack, view_size(&comparison->views[AFTER]));
	for (enum side side = BEFORE; side < SIDES; side++)
		add_side(&lines, &comparison->views[side], side);
	vec_sort(&lines.by_stack, compare_lines);
	vec_for_each(line, &lines.by_stack)
		fprintf(out, "%s %" PRIu64 " %" PRIu64 "\n", line->stack, line->values[BEFORE],
			line->values[AFTER]);
	vec_deinit(&lines.by_stack);
	interner_deinit(&lines.stacks);
	return NULL;
}
