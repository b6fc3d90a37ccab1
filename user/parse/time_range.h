/* --since and --until */
#pragma once

#include "model/profile.h"

struct time_bound {
	bool is_set;
	bool is_offset; /* from the start of the input */
	u64 ns;		/* in Unix time; for an offset, once the range has its origin */
};

/* Zeroes for all of time. */
struct time_range {
	struct time_bound since, until;
};

static inline bool range_is_set(const struct time_range *range)
{
	return range->since.is_set || range->until.is_set;
}

static inline bool range_has_offset(const struct time_range *range)
{
	return range->since.is_offset || range->until.is_offset;
}

static inline struct time_range range_with_origin(struct time_range range, u64 start_ns)
{
	range.since.ns += range.since.is_offset ? start_ns : 0;
	range.until.ns += range.until.is_offset ? start_ns : 0;
	return range;
}

static inline struct time_span range_span(const struct time_range *range)
{
	return (struct time_span){ range->since.ns,
				   range->until.is_set ? range->until.ns : UINT64_MAX };
}

/* A step of a timeline goes by its middle, so ranges that adjoin share none. */
static inline bool range_has_step(const struct time_range *range, struct time_span step)
{
	u64 middle = step.start_ns + (step.end_ns - step.start_ns) / 2;

	return middle >= range_span(range).start_ns && middle < range_span(range).end_ns;
}

/*
 * For a profile without a timeline, which counts whole if any of it is in the range. But the
 * daemon's intervals are never exactly as long as asked, so an offset may be out by a hundredth.
 */
static inline bool range_has_profile(const struct time_range *range, struct time_span profile)
{
	struct time_span wanted = range_span(range);
	u64 slack = MIN(profile.end_ns - profile.start_ns, wanted.end_ns - wanted.start_ns) / 100;

	return profile.end_ns - (range->since.is_offset ? slack : 0) > wanted.start_ns &&
	       profile.start_ns + (range->until.is_offset ? slack : 0) < wanted.end_ns;
}
