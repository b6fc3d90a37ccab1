/*
 * What has happened lately: the sum of the intervals so far, each fading as the next arrives.
 * The sum is built anew every time, so a sample that leaves takes its stacks and names along.
 */
#pragma once

#include "model/profile.h"

/* The values of the sum are fixed-point numbers. */
#define RECENT_ONE 1024

/* Of one metric, since the start or the last reset, in whole units. */
struct metric_total {
	u64 kept, lost;
};

struct recent {
	struct profile *sum; /* its duration fades as its values do, so they divide to a rate */
	VEC(struct metric_total) totals;
	u64 elapsed_ns;
	/* Private: */
	struct table sightings;
	u64 intervals;
};

void recent_init(struct recent *recent);
void recent_deinit(struct recent *recent);

/* These replace the sum. */
void recent_add(struct recent *recent, const struct profile *interval);
void recent_reset(struct recent *recent);

/* A profile, in whole units, of the samples of the sum for which @chosen is true. */
struct profile *recent_extract(const struct recent *recent, const bool *chosen);
