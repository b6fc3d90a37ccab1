/* Adds one profile to another that has the same metrics, or none yet. */
#pragma once

#include "model/profile.h"

/* The value with which a sample of @profile is to be added; 0 leaves it out. */
typedef u64 sample_weigher(void *context, const struct profile *profile,
			   const struct sample *sample);

/*
 * Copies only what the added samples need. Durations and losses add up as they are, so @part
 * should follow @sum in time. With no @weigh, each sample keeps its value.
 */
void profile_absorb(struct profile *sum, const struct profile *part, sample_weigher *weigh,
		    void *context);
