/* The tallies of a recording: one that takes the samples, and those that wait for their names. */
#pragma once

#include "collect/services.h"
#include "collect/tally.h"

struct epochs {
	struct capture *capture;
	const struct sampling_settings *sampling;
	struct tally *open;
	u64 opened_ns;
	VEC(struct tally *) ended; /* oldest first */
	u64 untracked_children;	   /* that have been warned of */
};

void epochs_init(struct epochs *epochs, struct capture *capture,
		 const struct sampling_settings *sampling);
/* Safe on zeroes. No walk or naming may be under way. */
void epochs_deinit(struct epochs *epochs);

/* Each of these does the same to the capture. */
void epochs_start(struct epochs *epochs);
void epochs_cut(struct epochs *epochs);
void epochs_stop(struct epochs *epochs);

/* Where a sample that the kernel took in @epoch belongs. */
struct tally *epochs_tally(const struct epochs *epochs, u32 epoch);

/* Gives away the oldest tally that has ended, if it is complete or we may @wait; else NULL. */
struct tally *epochs_take(struct epochs *epochs, const struct services *services, bool wait);
