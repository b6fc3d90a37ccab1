/* What the parts of the summary share. */
#pragma once

#include "base/clock.h"
#include "format/figures.h"
#include "format/rows.h"
#include "model/ranking.h"

/* With two lines for each path, these make about 40 lines. */
#define DEFAULT_OWNERS	  5
#define DEFAULT_FUNCTIONS 12
#define DEFAULT_PATHS	  5
#define DEFAULT_LINES	  3
#define DEFAULT_MOMENTS	  3
#define DEFAULT_WAITS	  5

#define TIME_WIDTH (sizeof("59 min 59 s") - 1)

struct summary {
	const struct profile *profile;
	struct view *view;
	struct ranking ranking;
	struct page page;
	u32 top;
};

void summary_write_history(struct summary *summary);
void summary_write_waits(struct summary *summary);
void summary_write_tables(struct summary *summary);
void summary_write_paths(struct summary *summary);

static inline double fraction(u64 part, u64 whole)
{
	return whole ? (double)part / (double)whole : 0;
}

static inline const char *share(struct summary *summary, u64 value)
{
	return figure_percent(&summary->page, value, summary->ranking.total);
}

static inline bool shows_waits(const struct summary *summary)
{
	return view_is_in_microseconds(summary->view);
}

static inline bool knows_load(const struct summary *summary)
{
	return view_unit_ns(summary->view) && summary->profile->info.duration_ns;
}

/* How many CPUs it would keep busy in that time or, for waits, how many threads it is on average.
 */
static inline const char *load_in(struct summary *summary, u64 value, u64 duration_ns)
{
	double cpus = fraction(value, duration_ns) * (double)view_unit_ns(summary->view);

	if (!knows_load(summary))
		return "";
	if (cpus < 0.005)
		return "<0.01";
	return page_format(&summary->page, "%.*f", cpus < 100 ? 2 : 0, cpus);
}

static inline const char *load(struct summary *summary, u64 value)
{
	return load_in(summary, value, summary->profile->info.duration_ns);
}

static inline size_t row_count(const struct summary *summary, size_t available, size_t by_default)
{
	size_t wanted = summary->top ?: by_default;

	return MIN(available, wanted);
}
