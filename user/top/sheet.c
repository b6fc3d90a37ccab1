#include "top/sheet.h"

#include <time.h>

#include "base/clock.h"
#include "format/figures.h"
#include "format/text.h"

#define FIGURE_WIDTH 7
#define BAR_WIDTH    12
#define MODULE_WIDTH 24
#define NAME_WIDTH   40 /* at least, if there is room */
#define PID_WIDTH    16
#define GAP	     2
/* Narrower screens go without. */
#define WIDTH_FOR_BARS	 76
#define WIDTH_FOR_DETAIL 56
/* Lower ones have only the table. */
#define HEIGHT_FOR_HEADER 9
#define HEIGHT_FOR_FOOTER 3

/* Where the parts of a row begin; 0 for those that are left out. */
struct columns {
	size_t bar, name, detail;
	size_t name_width;
	u64 full_bar;
};

void sheet_init(struct sheet *sheet, struct terminal terminal)
{
	*sheet = (struct sheet){ .width = terminal.columns ?: PAGE_UNLIMITED };
	page_init(&sheet->page, NULL, terminal);
}

void sheet_deinit(struct sheet *sheet)
{
	vec_deinit(&sheet->spans);
	page_deinit(&sheet->page);
}

static size_t room(const struct sheet *sheet)
{
	return sheet->width - MIN(sheet->width, sheet->column);
}

static void put(struct sheet *sheet, enum style style, const char *bytes)
{
	const char *text = page_format(&sheet->page, "%s", bytes);

	text = arena_strndup(&sheet->page.strings, text, text_prefix(text, room(sheet)));
	if (*text)
		vec_push(&sheet->spans,
			 { sheet->line, sheet->column, style, sheet->inverse, text });
	sheet->column += text_width(text);
}

#define putf(sheet, style, ...) put(sheet, style, page_format(&(sheet)->page, __VA_ARGS__))

static void move_to(struct sheet *sheet, size_t column)
{
	column = MIN(column, sheet->width);
	if (sheet->inverse && column > sheet->column)
		putf(sheet, STYLE_PLAIN, "%*s", (int)(column - sheet->column), "");
	sheet->column = MAX(sheet->column, column);
}

static void put_figure(struct sheet *sheet, enum style style, const char *text, size_t end)
{
	move_to(sheet, end - MIN(end, text_width(text)));
	put(sheet, style, text);
}

/* At the right edge, if it fits. */
static void put_aside(struct sheet *sheet, enum style style, const char *text)
{
	if (sheet->width == PAGE_UNLIMITED)
		putf(sheet, style, "  %s", text);
	else if (text_width(text) + GAP <= room(sheet))
		put_figure(sheet, style, text, sheet->width);
}

static void end_line(struct sheet *sheet)
{
	if (sheet->inverse)
		move_to(sheet, sheet->width);
	sheet->line++;
	sheet->column = 0;
	sheet->inverse = false;
}

static void put_separator(struct sheet *sheet)
{
	put(sheet, STYLE_FAINT, sheet->page.terminal.unicode ? " · " : ", ");
}

static const char *metric_name(const struct view *view)
{
	return profile_string(view->profile, view->metric.name);
}

/* How fast @value comes about: in CPUs, in threads that wait, or in events a second. */
static double rate(const struct view *view, u64 value)
{
	u64 unit_ns = view_unit_ns(view);
	u64 duration_ns = MAX(view->profile->info.duration_ns, 1);

	return (double)value / RECENT_ONE * (double)(unit_ns ?: NS_PER_S) / (double)duration_ns;
}

static const char *rate_title(const struct view *view)
{
	return view_is_in_microseconds(view) ? "THREADS"
	       : view->metric.period_ns	     ? "CPUS"
					     : "PER S";
}

static const char *rate_figure(struct sheet *sheet, const struct view *view, u64 value)
{
	return page_format(&sheet->page, "%.*f", view_unit_ns(view) ? 2 : 0, rate(view, value));
}

static void draw_title(struct sheet *sheet, const struct browser *browser)
{
	const struct profile *sum = browser->recent.sum;
	const struct view *view = &browser->view;
	time_t end = (time_t)((sum->info.start_ns + sum->info.duration_ns) / NS_PER_S);
	char clock[16];
	struct tm local;

	put(sheet, STYLE_STRONG, "profile top");
	if (browser->paused)
		put(sheet, STYLE_WARNING, " PAUSED");
	if (sum->metrics.len) {
		put_separator(sheet);
		put(sheet, STYLE_PLAIN, metric_name(view));
		if (view->metric.period_ns)
			putf(sheet, STYLE_PLAIN, " at %.0f Hz",
			     (double)NS_PER_S / (double)view->metric.period_ns);
		put_separator(sheet);
		put(sheet, STYLE_PLAIN, profile_string(sum, sum->info.target));
		putf(sheet, STYLE_FAINT, " on %s", profile_string(sum, sum->info.host));
	}
	if (sum->info.duration_ns &&
	    strftime(clock, sizeof(clock), "%T", localtime_r(&end, &local)))
		put_aside(sheet, STYLE_FAINT, clock);
	end_line(sheet);
}

static void draw_load(struct sheet *sheet, const struct browser *browser)
{
	const struct listing *listing = &browser->listing;
	const struct view *view = &browser->view;
	struct page *page = &sheet->page;
	struct metric_total total;

	if (!browser->recent.elapsed_ns) {
		end_line(sheet);
		return;
	}
	total = browser->recent.totals.items[view->metric_index];
	put(sheet, STYLE_STRONG, rate_figure(sheet, view, listing->whole));
	if (view_is_in_microseconds(view))
		put(sheet, STYLE_PLAIN, " threads on average");
	else if (!view->metric.period_ns)
		put(sheet, STYLE_PLAIN, " a second");
	else
		putf(sheet, STYLE_PLAIN, " of %u CPUs", view->profile->info.cpus);
	if (view->metric.period_ns && listing->in_kernel) {
		put_separator(sheet);
		putf(sheet, STYLE_KERNEL, "%s kernel",
		     figure_percent(page, listing->in_kernel, listing->whole));
	}
	put_separator(sheet);
	putf(sheet, STYLE_PLAIN, "%s in %s", figure_amount(page, view, total.kept + total.lost),
	     figure_duration(page, browser->recent.elapsed_ns));
	put_separator(sheet);
	putf(sheet, total.lost ? STYLE_WARNING : STYLE_PLAIN, "%s lost",
	     total.lost ? figure_value(page, view, total.lost) : "none");
	end_line(sheet);
}

static void put_step(struct sheet *sheet, const struct subject *subject)
{
	if (!subject->name)
		return;
	putf(sheet, STYLE_FAINT, " %s ", sheet->page.arrow);
	put(sheet, STYLE_STRONG, page_shorten(&sheet->page, subject->name, NAME_WIDTH));
	if (subject->pid)
		putf(sheet, STYLE_PLAIN, " %u", subject->tid ?: subject->pid);
}

static void draw_path(struct sheet *sheet, const struct browser *browser)
{
	const struct place *place = browser_place(browser);
	bool owners = browser->places.items[0].question.lists_owners;
	size_t rows = browser->listing.rows.len;

	put(sheet, STYLE_STRONG,
	    owners ? root_facts(browser->view.options.by)->title : "Functions");
	put_step(sheet, &place->question.owner);
	put_step(sheet, &place->question.function);
	if (*place->filter)
		putf(sheet, STYLE_WARNING, "  /%s", place->filter);
	if (rows)
		put_aside(sheet, STYLE_FAINT,
			  page_format(&sheet->page, "%zu of %zu", place->cursor + 1, rows));
	end_line(sheet);
}

static u64 sorted_value(const struct browser *browser, const struct row *row)
{
	return browser_place(browser)->question.by_total ? row->total : row->self;
}

static struct columns plan_columns(const struct sheet *sheet, const struct browser *browser)
{
	size_t detail = browser_place(browser)->question.lists_owners ? PID_WIDTH : MODULE_WIDTH;
	struct columns columns = { .name = 2 * FIGURE_WIDTH + 1 + GAP, .full_bar = 1 };
	size_t rest;

	if (sheet->page.terminal.unicode && sheet->width >= WIDTH_FOR_BARS) {
		columns.bar = columns.name;
		columns.name += BAR_WIDTH + 1;
	}
	rest = sheet->width - MIN(sheet->width, columns.name);
	columns.name_width = MIN(rest, PAGE_WIDEST_NAME);
	if (sheet->width >= WIDTH_FOR_DETAIL) {
		columns.name_width = MIN(rest - MIN(detail, rest / 3) - GAP, PAGE_WIDEST_NAME);
		if (sheet->width == PAGE_UNLIMITED)
			columns.name_width = NAME_WIDTH + MODULE_WIDTH;
		columns.detail = columns.name + columns.name_width + GAP;
	}
	vec_for_each(row, &browser->listing.rows)
		columns.full_bar = MAX(columns.full_bar, sorted_value(browser, row));
	return columns;
}

static void draw_column_titles(struct sheet *sheet, const struct browser *browser,
			       const struct columns *columns)
{
	const struct question *question = &browser_place(browser)->question;
	bool owners = question->lists_owners, by_total = question->by_total && !owners;
	const char *mark = sheet->page.terminal.unicode	  ? "▾"
			   : sheet->page.terminal.columns ? "*"
							  : "";
	const char *first = owners ? "SHARE" : "SELF";
	const char *second = owners ? rate_title(&browser->view) : "TOTAL";

	put_figure(sheet, by_total ? STYLE_FAINT : STYLE_STRONG,
		   page_format(&sheet->page, "%s%s", by_total ? "" : mark, first), FIGURE_WIDTH);
	put_figure(sheet, by_total ? STYLE_STRONG : STYLE_FAINT,
		   page_format(&sheet->page, "%s%s", by_total ? mark : "", second),
		   2 * FIGURE_WIDTH + 1);
	move_to(sheet, columns->name);
	put(sheet, STYLE_FAINT, owners ? "NAME" : "FUNCTION");
	if (columns->detail) {
		move_to(sheet, columns->detail);
		put(sheet, STYLE_FAINT,
		    !owners				   ? "MODULE"
		    : browser->view.options.by == ROOT_TID ? "PID/TID"
							   : "PID");
	}
	end_line(sheet);
}

static void put_bar(struct sheet *sheet, enum style style, u64 value, u64 full)
{
	size_t halves = (size_t)((double)value / (double)full * 2 * BAR_WIDTH + 0.5);

	for (; halves >= 2; halves -= 2)
		put(sheet, style, "━");
	put(sheet, style, halves ? "╸" : "");
}

static const char *row_detail(struct page *page, const struct row *row)
{
	if (row->kind != ROW_OWNER)
		return row->subject.module;
	if (row->processes > 1)
		return page_format(page, "%u processes", row->processes);
	return row->subject.tid ? page_format(page, "%u/%u", row->pid, row->subject.tid)
				: page_format(page, "%u", row->pid);
}

static void draw_row(struct sheet *sheet, const struct browser *browser,
		     const struct columns *columns, const struct row *row)
{
	enum style colour = row->in_kernel ? STYLE_KERNEL : STYLE_USER;
	u64 whole = browser->listing.whole;
	struct page *page = &sheet->page;

	put_figure(sheet, row->self ? STYLE_PLAIN : STYLE_FAINT,
		   figure_percent(page, row->self, whole), FIGURE_WIDTH);
	put_figure(sheet, STYLE_PLAIN,
		   row->kind == ROW_OWNER ? rate_figure(sheet, &browser->view, row->total)
					  : figure_percent(page, row->total, whole),
		   2 * FIGURE_WIDTH + 1);
	if (columns->bar) {
		move_to(sheet, columns->bar);
		put_bar(sheet, colour, sorted_value(browser, row), columns->full_bar);
	}
	move_to(sheet, columns->name);
	put(sheet, row->in_kernel ? STYLE_KERNEL : STYLE_PLAIN,
	    page_shorten(page, row->subject.name, columns->name_width));
	if (columns->detail) {
		move_to(sheet, columns->detail);
		put(sheet, STYLE_FAINT, page_shorten(page, row_detail(page, row), room(sheet)));
	}
	end_line(sheet);
}

static void draw_emptiness(struct sheet *sheet, const struct browser *browser)
{
	const struct profile *sum = browser->recent.sum;
	const char *text = "No samples lately.";

	if (!browser->recent.elapsed_ns)
		text = "Waiting for the first samples.";
	else if (*browser_place(browser)->filter)
		text = "Nothing matches the filter.";
	else if (browser->places.len > 1)
		text = "No samples here lately; Esc goes back.";
	else if (sum->samples.len && (browser->options.focus || browser->options.ignore))
		text = "No samples pass --focus and --ignore.";
	move_to(sheet, GAP);
	put(sheet, STYLE_FAINT, text);
	end_line(sheet);
}

/* NULL unless the row is the first of the callers or of the callees. */
static const char *heading_of(const struct listing *listing, size_t index)
{
	const struct row *row = &listing->rows.items[index];

	if (index && row[-1].kind == row->kind)
		return NULL;
	return row->kind == ROW_CALLER ? "Callers" : row->kind == ROW_CALLEE ? "Callees" : NULL;
}

static size_t line_of(const struct listing *listing, size_t index)
{
	size_t line = index;

	for (size_t i = 0; i <= index; i++)
		line += heading_of(listing, i) != NULL;
	return line;
}

static void draw_rows(struct sheet *sheet, const struct browser *browser,
		      const struct columns *columns, size_t end, size_t *scroll)
{
	const struct listing *listing = &browser->listing;
	size_t cursor = browser_place(browser)->cursor, height = end - sheet->line;
	size_t wanted = line_of(listing, cursor),
	       lines = line_of(listing, listing->rows.len - 1) + 1;

	*scroll = MIN(*scroll, MIN(cursor ? wanted : 0, lines - MIN(lines, height)));
	*scroll = MAX(*scroll, wanted + 1 - MIN(wanted + 1, height));
	for (size_t i = 0, line = 0; i < listing->rows.len && sheet->line < end; i++) {
		const char *heading = heading_of(listing, i);

		if (heading && line++ >= *scroll) {
			put(sheet, STYLE_STRONG, heading);
			end_line(sheet);
		}
		if (line++ >= *scroll && sheet->line < end) {
			sheet->inverse = i == cursor;
			draw_row(sheet, browser, columns, &listing->rows.items[i]);
		}
	}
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
		put_figure(sheet, STYLE_USER, lines[i][0], 2 * FIGURE_WIDTH);
		putf(sheet, STYLE_PLAIN, "  %s", lines[i][1]);
		end_line(sheet);
	}
}

static void put_hint(struct sheet *sheet, const char *key, const char *meaning)
{
	if (strlen(key) + 1 + strlen(meaning) > room(sheet))
		return;
	put(sheet, STYLE_STRONG, key);
	putf(sheet, STYLE_FAINT, " %s  ", meaning);
}

static void draw_footer(struct sheet *sheet, const struct browser *browser)
{
	if (browser->editing_filter) {
		putf(sheet, STYLE_STRONG, "/%s", browser_place(browser)->filter);
		sheet->inverse = true;
		put(sheet, STYLE_PLAIN, " ");
		sheet->inverse = false;
		put_aside(sheet, STYLE_FAINT, "Enter keeps the filter, Esc drops it");
	} else if (browser->message) {
		put(sheet, browser->message_warns ? STYLE_WARNING : STYLE_STRONG, browser->message);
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

void sheet_draw_screen(struct sheet *sheet, const struct browser *browser, size_t height,
		       size_t *scroll)
{
	struct columns columns = plan_columns(sheet, browser);
	size_t end = height - (height >= HEIGHT_FOR_FOOTER);

	if (height >= HEIGHT_FOR_HEADER) {
		draw_title(sheet, browser);
		draw_load(sheet, browser);
		end_line(sheet);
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

void sheet_draw_table(struct sheet *sheet, const struct browser *browser, size_t rows)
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
