/*
 * The one way to add profiles up. A part is first described to the sum, and then its samples are
 * added: by sum_add_profile() for one in memory, and by its reader for a file.
 */
#pragma once

#include "model/profile.h"

/*
 * Adds what a part says of itself, in the sum's strings. Sets @metric_of to the sum's index for
 * each of its metrics. False, with nothing added, if it measures other things than the parts
 * before. The sum has a timeline as long as every part has one.
 */
bool sum_begin_part(struct profile *sum, const struct run_info *info, const struct metric *metrics,
		    size_t count, u32 *metric_of);

/* The value with which a sample of @profile is to be added; 0 leaves it out. */
typedef u64 sample_weigher(void *context, const struct profile *profile,
			   const struct sample *sample);

/*
 * For the slices of one recording, which have the same metrics. Copies only what the added samples
 * need. With no @weigh, each sample keeps its value.
 */
void sum_add_profile(struct profile *sum, const struct profile *part, sample_weigher *weigh,
		     void *context);
