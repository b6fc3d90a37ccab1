/* The rows that answer one question about a view. */
#pragma once

#include "model/view.h"

enum row_kind {
	ROW_OWNER, /* processes, a thread or a cgroup, as --by says */
	ROW_FUNCTION,
	ROW_CALLER,
	ROW_CALLEE,
};

/* What a row stands for, in terms that hold from one profile to the next. */
struct subject {
	const char *name; /* NULL for none */
	const char *module;
	u32 pid, tid; /* 0 where they do not tell owners apart */
};

struct question {
	bool lists_owners;
	struct subject owner;	 /* only the samples of this one */
	struct subject function; /* its callers and callees, and not every function */
	const char *filter;	 /* a part of the name or the module, in any case */
	bool by_total;
};

struct row {
	enum row_kind kind;
	struct subject subject; /* its strings last as long as the view */
	bool in_kernel;
	u32 processes, pid; /* of an owner: how many, and one of them */
	u64 self, total;    /* of a caller or a callee: in the stacks that have that call */
};

struct listing {
	VEC(struct row) rows; /* by kind, and then the heaviest first */
	u64 whole;	      /* what shares are of: the view, or the owner's part of it */
	u64 in_kernel;	      /* of the whole */
	bool *behind_rows;    /* for each sample of the profile: whether it counts in some row */
};

void listing_init(struct listing *listing, struct view *view, const struct question *question);
void listing_deinit(struct listing *listing);

bool subjects_equal(const struct subject *a, const struct subject *b);
