/*
 * Samples in generated code whose list has times. That list may be written long after the code
 * ran, so they stay out of the profile, each with its time, until their process or epoch has ended.
 */
#pragma once

#include "base/clock.h"
#include "model/profile.h"
#include "records.h"

/* In one epoch. Beyond that, those of one stack that are close in time become one. */
#define MAX_DATED_SAMPLES 131072

struct dated_sample {
	struct sample sample;
	struct count count;
	struct period when;
};

typedef VEC(struct dated_sample) dated_samples;

/* Merges those that differ only in their time, as far as they lie within @grain_ns. */
void dated_samples_merge(dated_samples *samples, u64 grain_ns);
