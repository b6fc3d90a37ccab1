/*
 * A tree that only grows, as an array of nodes. A node is a struct that starts with two u32: the
 * index of its parent, which is lower than its own, and a label that tells it from its siblings.
 *
 * Most nodes of a call tree arrive right after their parent. Those are found by their place, and
 * only the others by a hash. A table of all would take twice the time, and 75% more memory.
 */
#pragma once

#include "base/slots.h"

/* It is its own parent, and its label is UINT32_MAX. */
#define TREE_ROOT 0

struct tree {
	char *nodes;
	size_t cap;
	u32 len, node_size;
	struct slots branches; /* the nodes that do not follow their parent */
};

/* It has just its root. */
void tree_init(struct tree *tree, size_t node_size);
void tree_deinit(struct tree *tree);

/* Finds the node, or adds it with the rest zeroed. @added may be NULL. */
u32 tree_child(struct tree *tree, u32 parent, u32 label, bool *added);
/* Frees what only tree_child() needs. If that is called again, it first makes up for it. */
void tree_shrink(struct tree *tree);

/* The pointer lasts until a node is added. */
static inline void *tree_at(const struct tree *tree, u32 index)
{
	return tree->nodes + (size_t)index * tree->node_size;
}
