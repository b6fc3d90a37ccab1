/*
 * Makes a flame smaller. Its narrowest nodes go, and what ended in them ends in a *stub*: a node
 * without children, below the last node of the stack that stays. So those keep their totals, their
 * blocked time, their Self and its lines. A node may have several stubs, all of one frame.
 */
#pragma once

#include "model/flame.h"

/* What a frame had in the nodes that went. */
struct merged_values {
	u64 self;
	u64 total; /* of the stacks that had no call of its function further out */
};

struct flame_merge {
	u32 frame;		      /* of the stubs */
	u32 before, kept;	      /* numbers of nodes, without the top and the stubs */
	u64 *widest;		      /* for each column, the largest total that went */
	bool *has_merged;	      /* for each frame, whether one of its nodes went */
	u8 *states;		      /* for each node: if it is a stub, an enum sample_state */
	struct merged_values *values; /* for each frame, one for each column */
};

/* Keeps at most @most nodes: those with the largest share of any column. Equals stay or go alike.
 */
void flame_merge_init(struct flame_merge *merge, struct flame *flame, u32 most);
void flame_merge_deinit(struct flame_merge *merge);
