/* A copy of a sample, which keeps its instant while it waits for the inspector. */
#pragma once

#include "collect/discovery.h"
#include "collect/handed_walk.h"

struct held_sample {
	struct job turn;
	struct intake *intake;
	struct tally *tally;
	struct placement *result;
	struct period when; /* by the kernel's clock */
	u32 turns;	    /* that it has waited */
	bool has_waited;    /* behind the jobs that were under way when it came */
	size_t size;	    /* as it counts against the budget */

	struct raw_sample raw; /* points into @data */
	struct sample_site site;

	/* For a walk that was handed over: */
	struct stack_copy stack;
	enum walk_end if_unreadable;
	VEC(struct mapping) reached; /* what its registers and stack point to, beside the ranges */
	bool is_searched;	     /* for those */
	bool may_reach_more;	     /* some point to where the layout is unknown */
	bool contradicts_layout;

	u64 data[];
};

/* Takes the layout in @site. */
struct held_sample *held_sample_create(const struct raw_sample *raw, struct sample_site site);
void held_sample_destroy(struct held_sample *held);

/* Has the code discovered that its frames may lie in. */
enum awaited held_sample_discover(struct held_sample *held, struct catalog *catalog);
/* Moves its stack to @walk, with the ranges that the kernel's own do not cover. */
void held_sample_prepare_walk(struct held_sample *held, struct catalog *catalog,
			      struct handed_walk *walk);

static inline bool has_runtime_frames(const struct raw_sample *sample)
{
	for (u32 i = 0; i < sample->header->user_frames; i++)
		if (frame_kind(sample->user_frames[i]) != FRAME_FILE)
			return true;
	return false;
}
