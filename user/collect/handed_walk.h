/* A walk that the kernel has left to us, from when all its code is known until it is counted. */
#pragma once

#include "collect/tally.h"
#include "unwind/unwinder.h"

struct handed_walk {
	struct deferred_walk walk;
	struct tally *tally;
	struct sample_record record;
	struct placement *result;
	VEC(struct code_address) kernel_result; /* the frames that the kernel had found */
	enum walk_end if_unreadable;		/* why its stack may be short */
};

/* Counts the sample when the walk has ended, and frees it. */
void handed_walk_submit(struct unwinder *unwinder, struct handed_walk *sample);

/* Gives a sample its place. Sets *@result, unless that is NULL. */
void deliver_sample(struct tally *tally, const struct sample_record *record,
		    struct placement placement, struct placement *result);
