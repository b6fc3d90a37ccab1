/* Turns the frames that `perf script` printed into the stacks of a profile. */
#pragma once

#include "model/profile.h"
#include "parse/perf_text.h"

/* Sets the user and the kernel stack of @sample. */
void perf_add_stacks(struct profile *profile, const struct perf_sample *source,
		     struct sample *sample);
