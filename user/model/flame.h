/*
 * The tree behind a flame graph. It has a column of values for each of several views: the metrics
 * of one profile, or the two sides of a comparison. Frames that read alike are one, in all views.
 */
#pragma once

#include "model/view.h"

/* The node above all roots. It has no frame, and its totals are those of the views. */
#define FLAME_TOP 0

/* Its strings are the flame's, and as found: any bytes but NUL. */
struct flame_frame {
	string_id text, module;
	u8 kind; /* enum label_kind */
	bool inlined;
	u8 language; /* of a script frame */
	u8 reserved;
};

struct flame_node {
	u32 parent; /* a lower index */
	u32 frame;
	u32 depth; /* 0 for the top */
	/* Of the heaviest sample through the node; for a caller, the place of the call: */
	string_id file;
	u32 line;
	u32 to_culprit; /* where a stack ends, how far up its culprit is */
};

/* Some of the value that ends at a node, by what the tree does not tell apart. */
struct flame_part {
	u32 column, node;
	string_id file; /* with the line, where the culprit was */
	u32 line;
	string_id process; /* none without a timeline */
	u32 step;	   /* as it is shown */
	/* Not part of the key: */
	u64 value;
};

struct flame {
	struct interner strings;
	struct table frames;
	VEC(struct flame_node) nodes; /* each before its children, and those sorted by text */
	size_t columns;
	u64 *totals; /* see flame_total() */
	bool has_parts;
	struct table parts; /* to iterate over, not to look up */
};

void flame_init(struct flame *flame, struct view *views, size_t count);
/*
 * Also keeps the parts: all if there is a timeline, and else those that have a file. Lost samples
 * are in none. The views must not have been merged, which loses steps and processes.
 */
void flame_init_with_parts(struct flame *flame, struct view *views, size_t count);
void flame_deinit(struct flame *flame);

/* STATE_RUNNING, unless the node is the marker of a wait. */
enum sample_state flame_marked_state(const struct flame *flame, u32 node);

/* The value of the samples that pass through a node or end there. */
static inline u64 flame_total(const struct flame *flame, u32 node, size_t column)
{
	return flame->totals[node * flame->columns + column];
}

static inline const struct flame_frame *flame_frame(const struct flame *flame, u32 index)
{
	return table_at(&flame->frames, index);
}

static inline const struct flame_frame *flame_frame_of(const struct flame *flame, u32 node)
{
	return flame_frame(flame, flame->nodes.items[node].frame);
}

/* The node that has as its Self what ends at @node. */
static inline u32 flame_culprit(const struct flame *flame, u32 node)
{
	for (u32 levels = flame->nodes.items[node].to_culprit; levels; levels--)
		node = flame->nodes.items[node].parent;
	return node;
}

static inline const char *flame_string(const struct flame *flame, string_id id)
{
	return interned(&flame->strings, id);
}
