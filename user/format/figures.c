#include "format/figures.h"

#include <inttypes.h>

#include "base/clock.h"

/* A command line can be of any length, and the figures after it matter more. */
#define WIDEST_TARGET	      60
#define LONGEST_BY_OFFSETS_NS (3600 * NS_PER_S)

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

bool tells_time_by_offsets(const struct run_info *info)
{
	return (!info->window.start_ns || info->input_start_ns) &&
	       info->duration_ns <= LONGEST_BY_OFFSETS_NS;
}

static const char *local_time(struct page *page, const char *format, u64 ns)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct tm time;
	char text[64];

	strftime(text, sizeof(text), format, localtime_r(&seconds, &time));
	return page_format(page, "%s", text);
}

static bool is_same_day(struct page *page, u64 a_ns, u64 b_ns)
{
	return !strcmp(local_time(page, "%F", a_ns), local_time(page, "%F", b_ns));
}

/* As fine as it takes to tell times apart that are @step_ns from each other. */
static const char *fraction_of_second(struct page *page, u64 ns, u64 step_ns)
{
	if (step_ns >= 10 * NS_PER_S)
		return "";
	return page_format(page, ".%03u", (u32)(ns % NS_PER_S / NS_PER_MS));
}

static const char *offset(struct page *page, u64 ns, u64 step_ns)
{
	u64 unit_ms = step_ns % (10 * NS_PER_MS) ? 1 : step_ns % (100 * NS_PER_MS) ? 10 : 100;
	u64 ms = (ns / NS_PER_MS + unit_ms / 2) / unit_ms * unit_ms;

	return page_format(page, "+%.*fs", ms % 10 ? 3 : ms % 100 ? 2 : 1, (double)ms / 1000);
}

const char *figure_moment(struct page *page, const struct run_info *info, u64 ns)
{
	u64 origin = info->input_start_ns ?: info->start_ns;
	u64 step_ns = info->timeline.step_ns ?: 10 * NS_PER_MS;

	if (tells_time_by_offsets(info))
		return offset(page, ns - MIN(origin, ns), step_ns);
	return page_format(
		page, "%s%s",
		local_time(page, is_same_day(page, ns, realtime_ns()) ? "%T" : "%FT%T", ns),
		fraction_of_second(page, ns, step_ns));
}

const char *figure_window(struct page *page, const struct run_info *info)
{
	u64 start = info->window.start_ns, end = info->window.end_ns;
	const char *text = page_format(
		page, "%s%s to %s%s %s", local_time(page, "%F %T", start),
		fraction_of_second(page, start, end - start),
		local_time(page, is_same_day(page, start, end) ? "%T" : "%F %T", end),
		fraction_of_second(page, end, end - start), local_time(page, "%z", end));

	if (!tells_time_by_offsets(info))
		return text;
	return page_format(page, "%s (%s to %s)", text, figure_moment(page, info, start),
			   figure_moment(page, info, end));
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
	if (info->window.start_ns)
		text = page_format(page, "%s, %s", figure_window(page, info), text);
	if (!*target)
		return text;
	return page_format(page, "%s%s%s, %s", page_shorten(page, target, WIDEST_TARGET),
			   info->host ? " on " : "", profile_string(profile, info->host), text);
}
