/*
 * A profile's timeline is a row of equal steps, and each sample names the one that it was taken in.
 * It stays small by doubling its step: when it would have more than MAX_STEPS, and when the steps
 * have multiplied the samples to MANY_TIMED_SAMPLES.
 */
#pragma once

#include "model/profile.h"

#define MAX_STEPS	   4096
#define MANY_TIMED_SAMPLES (1U << 19)

/* Makes the timeline include @part, in steps no finer than that has. The first call starts it. */
void timeline_cover(struct profile *profile, struct timeline part);

/*
 * Adds a sample that was taken evenly throughout @span, which has been covered. The waits are
 * counted in its first step, and each step knows the longest. Without a timeline, @span is ignored.
 */
void timeline_add(struct profile *profile, struct sample sample, struct waits waits,
		  struct time_span span);

struct timed_sample {
	struct sample sample;
	struct waits waits;
	struct time_span span;
};

/* The same for up to TABLE_BATCH samples, faster than one by one. */
void timeline_add_batch(struct profile *profile, const struct timed_sample *batch, size_t count);

void timeline_drop(struct profile *profile);

/* The time of the samples that have this number for their step. */
struct time_span timeline_span(const struct timeline *timeline, u64 step);

/* For showing a timeline: a last step of under half the length counts as part of the one before. */
u32 timeline_steps(const struct timeline *timeline);
struct time_span timeline_shown_span(const struct timeline *timeline, u32 step);
/* By how much such a step is longer than the others, so that it must not pass for a spike. */
double timeline_stretch(const struct timeline *timeline, u32 step);

static inline u32 timeline_shown_step(const struct timeline *timeline, const struct sample *sample)
{
	return MIN(sample->step, timeline_steps(timeline) - 1);
}
