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

static inline u64 middle_of(struct time_span span)
{
	return span.start_ns + (span.end_ns - span.start_ns) / 2;
}

static inline bool has_middle_of(struct time_span span, struct time_span other)
{
	return middle_of(other) >= span.start_ns && middle_of(other) < span.end_ns;
}

/* A step of a timeline goes by its middle, so ranges that adjoin share none. */
static inline bool range_has_step(const struct time_range *range, struct time_span step)
{
	return has_middle_of(range_span(range), step);
}

/*
 * A profile without a timeline counts whole if any of it is in the range. The daemon's intervals
 * are never exactly as long as asked, so by offsets that would always take a neighbour along. There
 * an interval is a step like any other, or the one that a shorter range lies in.
 */
static inline bool range_has_profile(const struct time_range *range, struct time_span profile,
				     bool is_interval)
{
	struct time_span wanted = range_span(range);

	if (is_interval && range_has_offset(range))
		return has_middle_of(wanted, profile) || has_middle_of(profile, wanted);
	return profile.end_ns > wanted.start_ns && profile.start_ns < wanted.end_ns;
}
