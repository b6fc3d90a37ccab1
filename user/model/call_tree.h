/*
 * The samples of a view, merged into a tree from their roots. The caller says which labels are
 * the same by giving each a key: for folded stacks, those that print alike.
 */
#pragma once

#include "model/view.h"

/* The node above all roots. It is nobody's child, so it also ends the lists of children. */
#define CALL_TREE_TOP TREE_ROOT

struct call_node {
	u32 parent; /* always a lower index */
	u32 key;
	u32 first_child, next_sibling; /* in no particular order */
	u64 self;		       /* the value of the samples that end here */
};

struct call_tree {
	struct tree nodes;
};

/* @keys has an item for each label of @view. */
void call_tree_init(struct call_tree *tree, struct view *view, const u32 *keys);
void call_tree_deinit(struct call_tree *tree);

/* A node where samples end. With its value at hand, sorting stays out of the tree. */
struct call_end {
	u64 value;
	u32 node;
};

typedef VEC(struct call_end) call_end_vec;

enum call_order {
	LIGHTEST_FIRST,
	HEAVIEST_FIRST,
};

/* Fills the empty @ends. In either order, those of equal value are by index. */
void call_tree_ends(const struct call_tree *tree, enum call_order order, call_end_vec *ends);

static inline const struct call_node *call_tree_node(const struct call_tree *tree, u32 index)
{
	return tree_at(&tree->nodes, index);
}
