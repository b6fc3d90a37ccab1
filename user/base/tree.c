#include "base/tree.h"

#include "base/hash.h"
#include "base/vec.h"

struct link {
	u32 parent, label;
};

static const struct link *link_at(const struct tree *tree, u32 index)
{
	return tree_at(tree, index);
}

static u32 append(struct tree *tree, struct link link)
{
	if (tree->len == UINT32_MAX - 1)
		out_of_memory();
	tree->nodes = vec_grow(tree->nodes, &tree->cap, tree->len + 1, tree->node_size);
	memset(tree_at(tree, tree->len), 0, tree->node_size);
	memcpy(tree_at(tree, tree->len), &link, sizeof(link));
	return tree->len++;
}

void tree_init(struct tree *tree, size_t node_size)
{
	*tree = (struct tree){ .node_size = node_size };
	append(tree, (struct link){ TREE_ROOT, UINT32_MAX });
}

void tree_deinit(struct tree *tree)
{
	free(tree->nodes);
	slots_deinit(&tree->branches);
}

void tree_shrink(struct tree *tree)
{
	slots_deinit(&tree->branches);
}

/* The node with @link; or if there is none, @index, which is listed for it. */
static u32 find_branch(struct tree *tree, const struct link *link, u32 index)
{
	struct keyed_array nodes = { tree->nodes, tree->node_size, sizeof(*link) };
	u32 hash = (u32)XXH3_64bits(link, sizeof(*link));
	struct hash_slot *slot;

	slots_reserve(&tree->branches);
	slot = slots_probe(&tree->branches, nodes, link, hash);
	if (!slot->entry)
		slots_fill(&tree->branches, slot, hash, index);
	return slot->entry - 1;
}

static void list_branches(struct tree *tree)
{
	for (u32 i = TREE_ROOT + 1; i < tree->len; i++)
		if (link_at(tree, i)->parent != i - 1)
			find_branch(tree, link_at(tree, i), i);
}

u32 tree_child(struct tree *tree, u32 parent, u32 label, bool *added)
{
	struct link link = { parent, label };
	u32 index = parent + 1;

	/* Not memcmp(), whose one wide load would stall on the two stores of the link. */
	if (index < tree->len &&
	    (link_at(tree, index)->parent != parent || link_at(tree, index)->label != label)) {
		if (!tree->branches.used)
			list_branches(tree);
		index = find_branch(tree, &link, tree->len);
	}
	if (added)
		*added = index == tree->len;
	return index == tree->len ? append(tree, link) : index;
}
