#include "top/look.h"

#include <time.h>

#include "format/figures.h"
#include "top/rows.h"

/* Lower ones have only the table. */
#define HEIGHT_FOR_HEADER 9
#define HEIGHT_FOR_FOOTER 3

static void put_separator(struct sheet *sheet)
{
	sheet_put(sheet, STYLE_FAINT, sheet->page.terminal.unicode ? " · " : ", ");
}

static const char *metric_name(const struct view *view)
{
	return profile_string(view->profile, view->metric.name);
}

static void draw_title(struct sheet *sheet, const struct browser *browser)
{
	const struct profile *sum = browser->recent.sum;
	const struct view *view = &browser->view;
	time_t end = (time_t)((sum->info.start_ns + sum->info.duration_ns) / NS_PER_S);
	char clock[16];
	struct tm local;

	sheet_put(sheet, STYLE_STRONG, "profile top");
	if (browser->paused)
		sheet_put(sheet, STYLE_WARNING, " PAUSED");
	if (sum->metrics.len) {
		put_separator(sheet);
		sheet_put(sheet, STYLE_PLAIN, metric_name(view));
		if (view->metric.period_ns)
			sheet_putf(sheet, STYLE_PLAIN, " at %.0f Hz",
				   (double)NS_PER_S / (double)view->metric.period_ns);
		put_separator(sheet);
		sheet_put(sheet, STYLE_PLAIN, profile_string(sum, sum->info.target));
		sheet_putf(sheet, STYLE_FAINT, " on %s", profile_string(sum, sum->info.host));
	}
	if (sum->info.duration_ns &&
	    strftime(clock, sizeof(clock), "%T", localtime_r(&end, &local)))
		sheet_put_aside(sheet, STYLE_FAINT, clock);
	sheet_end_line(sheet);
}

static void draw_load(struct sheet *sheet, const struct browser *browser)
{
	const struct listing *listing = &browser->listing;
	const struct view *view = &browser->view;
	struct page *page = &sheet->page;
	struct metric_total total;

	if (!browser->recent.elapsed_ns) {
		sheet_end_line(sheet);
		return;
	}
	total = browser->recent.totals.items[view->metric_index];
	sheet_put(sheet, STYLE_STRONG, rate_figure(sheet, view, listing->whole));
	if (view_is_in_microseconds(view))
		sheet_put(sheet, STYLE_PLAIN, " threads on average");
	else if (!view->metric.period_ns)
		sheet_put(sheet, STYLE_PLAIN, " a second");
	else
		sheet_putf(sheet, STYLE_PLAIN, " of %u CPUs", view->profile->info.cpus);
	if (view->metric.period_ns && listing->in_kernel) {
		put_separator(sheet);
		sheet_putf(sheet, STYLE_KERNEL, "%s kernel",
			   figure_percent(page, listing->in_kernel, listing->whole));
	}
	put_separator(sheet);
	sheet_putf(sheet, STYLE_PLAIN, "%s in %s",
		   figure_amount(page, view, total.kept + total.lost),
		   figure_duration(page, browser->recent.elapsed_ns));
	put_separator(sheet);
	sheet_putf(sheet, total.lost ? STYLE_WARNING : STYLE_PLAIN, "%s lost",
		   total.lost ? figure_value(page, view, total.lost) : "none");
	sheet_end_line(sheet);
}

static void put_step(struct sheet *sheet, const struct subject *subject)
{
	if (!subject->name)
		return;
	sheet_putf(sheet, STYLE_FAINT, " %s ", sheet->page.arrow);
	sheet_put(sheet, STYLE_STRONG, page_shorten(&sheet->page, subject->name, NAME_WIDTH));
	if (subject->pid)
		sheet_putf(sheet, STYLE_PLAIN, " %u", subject->tid ?: subject->pid);
}

static void draw_path(struct sheet *sheet, const struct browser *browser)
{
	const struct place *place = browser_place(browser);
	bool owners = browser->places.items[0].question.lists_owners;
	size_t rows = browser->listing.rows.len;

	sheet_put(sheet, STYLE_STRONG,
		  owners ? root_facts(browser->view.options.by)->title : "Functions");
	put_step(sheet, &place->question.owner);
	put_step(sheet, &place->question.function);
	if (*place->filter)
		sheet_putf(sheet, STYLE_WARNING, "  /%s", place->filter);
	if (rows)
		sheet_put_aside(sheet, STYLE_FAINT,
				page_format(&sheet->page, "%zu of %zu", place->cursor + 1, rows));
	sheet_end_line(sheet);
}

static void draw_help(struct sheet *sheet, size_t end)
{
	static const char *const lines[][2] = {
		{ "Tab", "Functions or processes" },
		{ "Up Down j k", "Move; PgUp, PgDn, Home and End go further" },
		{ "Enter Right", "A function's callers and callees; a process's functions" },
		{ "Esc Left", "Drop the filter, or go back" },
		{ "/", "Filter by a part of the name or the module" },
		{ "s", "Sort by self or by total" },
		{ "m", "The next metric, if there are several" },
		{ "p Space", "Pause, or go on" },
		{ "r", "Reset: forget the samples so far" },
		{ "w", "Write the stacks behind this table to a flame graph" },
		{ "q", "Quit" },
		{ "", "" },
		{ "SELF", "The share of the function's own code" },
		{ "TOTAL", "The same, with all that it calls" },
		{ "", "Older samples lose a third of their weight at each refresh." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines) && sheet->line < end; i++) {
		sheet_put_figure(sheet, STYLE_USER, lines[i][0], 2 * FIGURE_WIDTH);
		sheet_putf(sheet, STYLE_PLAIN, "  %s", lines[i][1]);
		sheet_end_line(sheet);
	}
}

static void put_hint(struct sheet *sheet, const char *key, const char *meaning)
{
	if (strlen(key) + 1 + strlen(meaning) > sheet_room(sheet))
		return;
	sheet_put(sheet, STYLE_STRONG, key);
	sheet_putf(sheet, STYLE_FAINT, " %s  ", meaning);
}

static void draw_footer(struct sheet *sheet, const struct browser *browser)
{
	if (browser->editing_filter) {
		sheet_putf(sheet, STYLE_STRONG, "/%s", browser_place(browser)->filter);
		sheet->inverse = true;
		sheet_put(sheet, STYLE_PLAIN, " ");
		sheet->inverse = false;
		sheet_put_aside(sheet, STYLE_FAINT, "Enter keeps the filter, Esc drops it");
	} else if (browser->message) {
		sheet_put(sheet, browser->message_warns ? STYLE_WARNING : STYLE_STRONG,
			  browser->message);
	} else if (browser->shows_help) {
		put_hint(sheet, "Any key", "goes back");
	} else {
		put_hint(sheet, "?", "help");
		put_hint(sheet, "q", "quit");
		if (browser->places.len > 1)
			put_hint(sheet, "Esc", "back");
		else
			put_hint(sheet, "Tab", "switch");
		put_hint(sheet, "Enter", "open");
		if (browser->recent.sum->metrics.len > 1)
			put_hint(sheet, "m", "metric");
		put_hint(sheet, "/", "filter");
		put_hint(sheet, "s", "sort");
		put_hint(sheet, "p", browser->paused ? "go on" : "pause");
		put_hint(sheet, "w", "save");
		put_hint(sheet, "r", "reset");
	}
}

void draw_screen(struct sheet *sheet, const struct browser *browser, size_t height, size_t *scroll)
{
	struct columns columns = plan_columns(sheet, browser);
	size_t end = height - (height >= HEIGHT_FOR_FOOTER);

	if (height >= HEIGHT_FOR_HEADER) {
		draw_title(sheet, browser);
		draw_load(sheet, browser);
		sheet_end_line(sheet);
	}
	if (browser->shows_help) {
		draw_help(sheet, end);
	} else {
		if (height >= HEIGHT_FOR_HEADER)
			draw_path(sheet, browser);
		if (height > HEIGHT_FOR_FOOTER)
			draw_column_titles(sheet, browser, &columns);
		if (browser->listing.rows.len)
			draw_rows(sheet, browser, &columns, end, scroll);
		else
			draw_emptiness(sheet, browser);
	}
	sheet->line = end;
	if (end < height)
		draw_footer(sheet, browser);
}

void draw_table(struct sheet *sheet, const struct browser *browser, size_t rows)
{
	struct columns columns = plan_columns(sheet, browser);

	draw_title(sheet, browser);
	draw_load(sheet, browser);
	draw_column_titles(sheet, browser, &columns);
	if (!browser->listing.rows.len)
		draw_emptiness(sheet, browser);
	for (size_t i = 0; i < MIN(rows, browser->listing.rows.len); i++)
		draw_row(sheet, browser, &columns, &browser->listing.rows.items[i]);
}
