/* The summary's line of load over time, and the moments that stand out. */
#include "format/summary.h"
#include "format/text.h"
#include "model/moments.h"
#include "model/timeline.h"

#define WIDEST_LINE 100
#define MOST_TIMES  8

static u64 load_of_step(const struct timeline *timeline, const u64_vec *load, u32 step)
{
	return (u64)((double)load->items[step] / timeline_stretch(timeline, step) + 0.5);
}

/* A column has the highest of its steps, so that no spike is averaged away. */
static void put_load_line(struct page *page, const struct timeline *timeline, const u64_vec *load,
			  size_t columns, u64 highest)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const signs[] = { "_", ".", ":", "-", "=", "+", "*", "#", "@" };

	for (size_t column = 0; column < columns; column++) {
		size_t height;
		u64 value = 0;

		for (size_t step = column * load->len / columns;
		     step < (column + 1) * load->len / columns; step++)
			value = MAX(value, load_of_step(timeline, load, step));
		height = value ? MAX((size_t)(8 * fraction(value, highest) + 0.5), 1) : 0;
		if (page->terminal.unicode && !height)
			page_move_to(page, page->column + 1);
		else
			page_put(page, STYLE_USER,
				 (page->terminal.unicode ? blocks : signs)[height]);
	}
	page_end_line(page);
}

static void write_load(struct summary *summary, const u64_vec *load)
{
	const struct run_info *info = &summary->profile->info;
	struct page *page = &summary->page;
	size_t columns = MIN(load->len, MIN(page->width, WIDEST_LINE));
	const char *start = figure_moment(page, info, info->timeline.start_ns);
	const char *end = figure_moment(page, info, info->timeline.end_ns);
	u64 highest = 0;

	for (u32 step = 0; step < load->len; step++)
		highest = MAX(highest, load_of_step(&info->timeline, load, step));
	page_end_line(page);
	page_put(page, STYLE_STRONG, "LOAD OVER TIME");
	page_put_wrapped(
		page, STYLE_PLAIN,
		page_format(page, ", in steps of %s, up to %s",
			    figure_duration(page, info->timeline.step_ns),
			    knows_load(summary)
				    ? page_format(page, "%s %s",
						  load_in(summary, highest, info->timeline.step_ns),
						  shows_waits(summary) ? "threads" : "CPUs")
				    : figure_amount(page, summary->view, highest)));
	page_end_line(page);
	put_load_line(page, &info->timeline, load, columns, highest);
	if (text_width(start) + text_width(end) < columns) {
		page_put(page, STYLE_FAINT, start);
		page_put_right(page, STYLE_FAINT, end, columns);
	} else {
		page_put_wrapped(page, STYLE_FAINT, page_format(page, "%s to %s", start, end));
	}
	page_end_line(page);
}

static struct time_span span_of(const struct timeline *timeline, struct steps steps)
{
	return (struct time_span){ timeline_shown_span(timeline, steps.first).start_ns,
				   timeline_shown_span(timeline, steps.last).end_ns };
}

static void write_outstanding(struct summary *summary, const struct history *history,
			      const struct outstanding *outstanding)
{
	const struct run_info *info = &summary->profile->info;
	struct page *page = &summary->page;
	const char *times = "";
	u64 load = 0;

	for (size_t i = 0; i < outstanding->moments.len; i++) {
		struct steps steps = outstanding->moments.items[i].steps;
		struct time_span span = span_of(&info->timeline, steps);

		for (u32 step = steps.first; step <= steps.last; step++)
			load += history->load.items[step];
		if (i < MOST_TIMES)
			times = page_format(page, "%s%s%s to %s", times, i ? ", " : "",
					    figure_moment(page, info, span.start_ns),
					    figure_moment(page, info, span.end_ns));
	}
	if (outstanding->moments.len > MOST_TIMES)
		times = page_format(page, "%s and %zu more", times,
				    outstanding->moments.len - MOST_TIMES);
	page_put_right(page, STYLE_PLAIN, figure_percent(page, outstanding->value, load),
		       FIGURE_WIDTH);
	page_move_to(page, FIGURE_WIDTH + GAP);
	page_put(page, STYLE_STRONG,
		 page_shorten(page, view_string(summary->view, outstanding->function),
			      MIN(page->width / 2, PAGE_WIDEST_NAME)));
	page_move_to(page, page->column + GAP);
	page_put_hanging(page, STYLE_PLAIN, times);
	page_end_line(page);
}

/* A time of day is rounded, and an interval counts whole if it is touched. So those aim within. */
static void write_how_to_cut(struct summary *summary, struct steps steps)
{
	const struct run_info *info = &summary->profile->info;
	struct time_span span = span_of(&info->timeline, steps);
	u64 margin = tells_time_by_offsets(info) ? 0 : info->timeline.step_ns / 4;
	struct page *page = &summary->page;

	page_move_to(page, FIGURE_WIDTH + GAP);
	page_put_hanging(page, STYLE_FAINT,
			 page_format(page,
				     "profile report shows the clearest with --since %s --until %s",
				     figure_moment(page, info, span.start_ns + margin),
				     figure_moment(page, info, span.end_ns - margin)));
	page_end_line(page);
}

void summary_write_history(struct summary *summary)
{
	CLEANUP(history_deinit) struct history history;
	struct page *page = &summary->page;

	history_init(&history, summary->view, &summary->ranking);
	if (history.load.len < 2)
		return;
	write_load(summary, &history.load);
	if (!history.outstanding.len)
		return;
	page_end_line(page);
	page_put_right(page, STYLE_STRONG, "SHARE", FIGURE_WIDTH);
	page_move_to(page, FIGURE_WIDTH + GAP);
	page_put(page, STYLE_STRONG, "MOMENTS THAT STAND OUT");
	page_end_line(page);
	for (size_t i = 0; i < row_count(summary, history.outstanding.len, DEFAULT_MOMENTS); i++)
		write_outstanding(summary, &history, &history.outstanding.items[i]);
	write_how_to_cut(summary, history.outstanding.items[0].best);
}
