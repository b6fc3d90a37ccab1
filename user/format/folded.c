/*
 * Lines come out sorted from a walk of the call tree, with only one of them in memory.
 *
 * A node stands for up to two things: its own line, "name COUNT", and the lines below it, which
 * all start with "name;". No name has a semicolon, so nothing sorts into the middle of those. But
 * a sibling may sort between the two ("f 1", "f.cold 1", "f;g 1"), so they are ordered separately.
 */
#include <inttypes.h>

#include "format/format.h"
#include "format/text.h"
#include "model/call_tree.h"

struct step {
	const char *name;
	size_t prefix_length; /* of the line, up to the name */
	u32 node;
	char suffix[sizeof(" 18446744073709551615")]; /* " COUNT" or ";" */
};

struct walk {
	struct interner names;
	struct call_tree tree;	  /* keyed by name */
	VEC(struct step) pending; /* the next is last */
	byte_vec line;
};

/* The next byte of name and suffix together. */
static u8 next_byte(const char **at, const char **suffix)
{
	if (!**at && *suffix) {
		*at = *suffix;
		*suffix = NULL;
	}
	return (u8)(*(*at)++);
}

static int compare_descending(const void *left, const void *right)
{
	const struct step *a = left, *b = right;
	const char *a_at = a->name, *a_suffix = a->suffix;
	const char *b_at = b->name, *b_suffix = b->suffix;
	u8 a_byte, b_byte;

	do {
		a_byte = next_byte(&a_at, &a_suffix);
		b_byte = next_byte(&b_at, &b_suffix);
	} while (a_byte && a_byte == b_byte);
	return COMPARE(b_byte, a_byte);
}

static void schedule_children(struct walk *walk, u32 parent)
{
	size_t first = walk->pending.len;

	for (u32 child = call_tree_node(&walk->tree, parent)->first_child; child;) {
		const struct call_node *node = call_tree_node(&walk->tree, child);
		struct step step = { interned(&walk->names, node->key), walk->line.len, child,
				     ";" };

		if (node->first_child)
			vec_push(&walk->pending, step);
		if (node->self) {
			snprintf(step.suffix, sizeof(step.suffix), " %" PRIu64, node->self);
			vec_push(&walk->pending, step);
		}
		child = node->next_sibling;
	}
	if (walk->pending.len > first + 1)
		qsort(walk->pending.items + first, walk->pending.len - first, sizeof(struct step),
		      compare_descending);
}

static void write_lines(struct walk *walk, FILE *out)
{
	schedule_children(walk, CALL_TREE_TOP);
	while (walk->pending.len && !ferror(out)) {
		struct step step = walk->pending.items[--walk->pending.len];

		walk->line.len = step.prefix_length;
		vec_append(&walk->line, step.name, strlen(step.name));
		vec_append(&walk->line, step.suffix, strlen(step.suffix));
		if (step.suffix[0] == ';') {
			schedule_children(walk, step.node);
		} else {
			vec_push(&walk->line, '\n');
			fwrite(walk->line.items, 1, walk->line.len, out);
		}
	}
}

struct error *folded_write(FILE *out, const struct profile *profile,
			   const struct format_options *options)
{
	AUTO_VIEW struct view view = { 0 };
	AUTO_FREE string_id *keys = NULL;
	struct walk walk = { 0 };

	TRY(view_init(&view, profile, &options->view));
	interner_init(&walk.names);
	keys = must_calloc(view.labels.len, sizeof(*keys));
	for (u32 i = 0; i < view.labels.len; i++) {
		AUTO_FREE char *name =
			text_clean_folded(view_string(&view, view_label(&view, i)->text));

		keys[i] = intern(&walk.names, name);
	}
	call_tree_init(&walk.tree, &view, keys);

	write_lines(&walk, out);

	call_tree_deinit(&walk.tree);
	interner_deinit(&walk.names);
	vec_deinit(&walk.pending);
	vec_deinit(&walk.line);
	return NULL;
}
