#include "model/call_tree.h"

static struct call_node *node_at(struct call_tree *tree, u32 index)
{
	return tree_at(&tree->nodes, index);
}

static u32 add_child(struct call_tree *tree, u32 parent, u32 key)
{
	bool added;
	u32 child = tree_child(&tree->nodes, parent, key, &added);

	if (added) {
		node_at(tree, child)->next_sibling = node_at(tree, parent)->first_child;
		node_at(tree, parent)->first_child = child;
	}
	return child;
}

void call_tree_init(struct call_tree *tree, struct view *view, const u32 *keys)
{
	tree_init(&tree->nodes, sizeof(struct call_node));
	view_merge_alike(view);
	for (u32 i = 0; i < view_size(view); i++) {
		struct view_sample sample;
		u32 node = CALL_TREE_TOP;

		if (!view_get(view, i, &sample))
			continue;
		for (u32 level = 0; level < sample.depth; level++)
			node = add_child(tree, node, keys[sample.labels[level]]);
		node_at(tree, node)->self += sample.value;
	}
}

void call_tree_deinit(struct call_tree *tree)
{
	tree_deinit(&tree->nodes);
}

static int compare_ends(const void *left, const void *right, void *order)
{
	const struct call_end *a = left, *b = right;
	int by_value = COMPARE(a->value, b->value);

	if (*(const enum call_order *)order == HEAVIEST_FIRST)
		by_value = -by_value;
	return by_value ?: COMPARE(a->node, b->node);
}

void call_tree_ends(const struct call_tree *tree, enum call_order order, call_end_vec *ends)
{
	for (u32 node = CALL_TREE_TOP + 1; node < tree->nodes.len; node++) {
		u64 self = call_tree_node(tree, node)->self;

		if (self)
			vec_push(ends, { self, node });
	}
	vec_sort_with(ends, compare_ends, &order);
}
