/* Who has the samples of a view. */
#pragma once

#include "model/view.h"

/* The processes of one name, or what else --by groups tasks by. */
struct ranked_owner {
	string_id name; /* the view's */
	u32 pid, tid;	/* 0 where they do not apply */
	u32 count;	/* of the processes that share the name; else 1 */
	u64 value;
};

typedef VEC(struct ranked_owner) ranked_owner_vec;

/* Fills the empty @owners, heaviest first. @shown says which of the view's samples count. */
void rank_owners(ranked_owner_vec *owners, struct view *view, const bool *shown);
