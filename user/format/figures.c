#include "format/figures.h"

#include <inttypes.h>

#include "base/clock.h"

/* A command line can be of any length, and the figures after it matter more. */
#define WIDEST_TARGET 60

const char *figure_percent(struct page *page, u64 part, u64 whole)
{
	double value = whole ? 100 * ((double)part / (double)whole) : 0;

	return part && value < 0.05 ? "<0.1%" : page_format(page, "%.1f%%", value);
}

const char *figure_grouped(struct page *page, u64 number)
{
	const char *text = "";

	for (; number >= 1000; number /= 1000)
		text = page_format(page, ",%03" PRIu64 "%s", number % 1000, text);
	return page_format(page, "%" PRIu64 "%s", number, text);
}

static const char *microseconds(struct page *page, u64 us)
{
	u64 seconds = us / 1000000 + (us % 1000000 >= 500000);

	if (us && us < 1000)
		return page_format(page, "%" PRIu64 " us", us);
	if (us < 1000000)
		return page_format(page, "%.0f ms", (double)us / 1e3);
	if (seconds < 120)
		return page_format(page, "%.1f s", (double)us / 1e6);
	if (seconds < 3600)
		return page_format(page, "%" PRIu64 " min %" PRIu64 " s", seconds / 60,
				   seconds % 60);
	return page_format(page, "%" PRIu64 " h %" PRIu64 " min", seconds / 3600,
			   seconds / 60 % 60);
}

const char *figure_duration(struct page *page, u64 ns)
{
	return microseconds(page, ns / NS_PER_US);
}

const char *figure_value(struct page *page, const struct view *view, u64 value)
{
	return view_is_in_microseconds(view) ? microseconds(page, value)
					     : figure_grouped(page, value);
}

const char *figure_amount(struct page *page, const struct view *view, u64 value)
{
	const char *unit = profile_string(view->profile, view->metric.unit);

	if (view_is_in_microseconds(view) || !strcmp(unit, UNIT_EVENTS))
		unit = profile_string(view->profile, view->metric.name);
	else if (!*unit || !strcmp(unit, UNIT_SAMPLES))
		unit = value == 1 ? "sample" : "samples";
	return page_format(page, "%s %s", figure_value(page, view, value), unit);
}

const char *figure_run(struct page *page, const struct view *view, u64 total)
{
	const struct profile *profile = view->profile;
	const struct run_info *info = &profile->info;
	const char *text = figure_amount(page, view, total);
	const char *target = profile_string(profile, info->target);

	if (view->metric.lost)
		text = page_format(page, "%s, %s lost", text,
				   figure_value(page, view, view->metric.lost));
	if (info->duration_ns)
		text = page_format(page, "%s, %s", figure_duration(page, info->duration_ns), text);
	if (!*target)
		return text;
	return page_format(page, "%s%s%s, %s", page_shorten(page, target, WIDEST_TARGET),
			   info->host ? " on " : "", profile_string(profile, info->host), text);
}
