#include <inttypes.h>

#include "format/format.h"
#include "format/text.h"
#include "model/call_tree.h"

static string_id intern_line(struct interner *lines, const struct view *view, u32 index)
{
	const struct label *label = view_label(view, index);
	AUTO_FREE char *text = text_clean(view_string(view, label->text));
	AUTO_FREE char *line = NULL;

	if (label->kind == LABEL_ROOT || label->kind == LABEL_LOST)
		line = must_asprintf("    %-16s %s\n", "-", text);
	else
		line = must_asprintf("    %s\n", label->kind == LABEL_DELIMITER ? "--" : text);
	return intern(lines, line);
}

static void write_stacks(FILE *out, const struct call_tree *tree, const struct interner *lines)
{
	call_end_vec ends = { 0 };

	call_tree_ends(tree, LIGHTEST_FIRST, &ends);
	vec_for_each(end, &ends) {
		for (u32 i = end->node; i != CALL_TREE_TOP; i = call_tree_node(tree, i)->parent)
			fputs(interned(lines, call_tree_node(tree, i)->key), out);
		fprintf(out, "        %" PRIu64 "\n\n", end->value);
	}
	vec_deinit(&ends);
}

struct error *stacks_write(FILE *out, const struct profile *profile,
			   const struct format_options *options)
{
	struct view_options view_options = options->view;
	AUTO_VIEW struct view view = { 0 };
	AUTO_FREE string_id *keys = NULL;
	struct interner lines;
	struct call_tree tree;

	if (view_options.by == ROOT_COMM)
		view_options.by = ROOT_BCC;
	TRY(view_init(&view, profile, &view_options));
	interner_init(&lines);
	keys = must_calloc(view.labels.len, sizeof(*keys));
	for (u32 i = 0; i < view.labels.len; i++)
		keys[i] = intern_line(&lines, &view, i);
	call_tree_init(&tree, &view, keys);

	write_stacks(out, &tree, &lines);

	call_tree_deinit(&tree);
	interner_deinit(&lines);
	return NULL;
}
