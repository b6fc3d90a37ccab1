/* The figures behind the summary: a view's totals, and its heaviest owners, functions and paths. */
#pragma once

#include "model/owner_ranking.h"

struct ranked_function {
	string_id text, module; /* the view's */
	u32 kind;		/* enum label_kind */
	u32 language;
	u64 self;		/* see culprit.h */
	u64 total;		/* of the stacks that have it, however many times */
	u64 as_caller;		/* in a ranking that has callers */
	string_id named_caller; /* for code without a name: the one with most of its samples, or
				   none */
	bool is_dull;		/* says nothing where it is only a caller */
};

struct ranked_line {
	string_id file;
	u32 line;
	u64 value;
};

#define ONE_THREAD_NAME UINT32_MAX

/* The threads of a process share their paths. Dull frames do not tell paths apart. */
struct ranked_path {
	u32 sample; /* one that has the path, for view_get() */
	string_id root;
	u32 common; /* how many bytes of that begin all its threads' names; or ONE_THREAD_NAME */
	u64 value;
};

struct ranking {
	u64 recorded;		     /* all of the metric, in the view or not */
	u64 total;		     /* in the view, the lost samples included */
	u64 kept;		     /* in the view, without them */
	u64 in_kernel;		     /* of those kept */
	u64 unnamed;		     /* of those kept: the culprit has no name */
	u64 user_stacks;	     /* of those kept */
	u64 not_whole;		     /* of the user stacks */
	u64 in_state[SAMPLE_STATES]; /* of those kept */
	/* Heaviest first; functions by their own value. */
	ranked_owner_vec owners;
	VEC(struct ranked_function) functions;
	VEC(struct ranked_path) paths;
	/* A probe's samples all end alike, so it is their callers that are worth ranking. */
	VEC(struct ranked_function) callers;
	VEC(struct ranked_line) lines; /* of the first caller, or else of the first function */
};

/* Keeps all owners and functions, but only the heaviest @paths. */
void ranking_init(struct ranking *ranking, struct view *view, size_t paths);
void ranking_deinit(struct ranking *ranking);
