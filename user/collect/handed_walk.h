/* A walk that the kernel has left to us, from when all its code is known until it is counted. */
#pragma once

#include "capture/record.h"
#include "collect/sleeping_script.h"
#include "collect/tally.h"
#include "unwind/unwinder.h"

struct held_code {
	u64 id;
	struct code *code;
};

struct handed_walk {
	struct deferred_walk walk;
	struct tally *tally;
	struct sample_record header;
	struct placement *result;
	struct period when;	     /* as in struct placement */
	VEC(struct held_code) codes; /* that its frames may lie in */
	enum walk_end if_unreadable; /* why its stack may be short */
	struct two_stacks stacks;
	struct script_reading reading;
	struct unwinder *unwinder;
	struct job turn;
};

/* For a sample that has a hand-over, and was taken at that Unix time. */
struct handed_walk *handed_walk_create(const struct raw_sample *raw, u64 taken_ns);
/* Holds @code, which frames with that @id lie in, until the walk has ended. */
void handed_walk_hold(struct handed_walk *sample, u64 id, struct code *code);
/* The same, and lets the walk go through from @start to @end. @first is the frame at @start. */
void handed_walk_add_range(struct handed_walk *sample, u64 start, u64 end, struct raw_frame first,
			   struct code *code);
/* Counts the sample when the walk has ended, and frees it. */
void handed_walk_submit(struct unwinder *unwinder, struct script_reader *reader,
			struct handed_walk *sample);

/* Gives a sample its place. Sets *@result, unless that is NULL. */
void deliver_sample(struct tally *tally, const struct sample_record *header,
		    struct placement placement, struct placement *result);
