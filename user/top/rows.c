#include "top/rows.h"

#include "format/figures.h"
#include "format/text.h"

#define BAR_WIDTH    12
#define MODULE_WIDTH 24
#define PID_WIDTH    16
/* Narrower screens go without. */
#define WIDTH_FOR_BARS	 76
#define WIDTH_FOR_DETAIL 56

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

const char *rate_figure(struct sheet *sheet, const struct view *view, u64 value)
{
	return page_format(&sheet->page, "%.*f", view_unit_ns(view) ? 2 : 0, rate(view, value));
}

static u64 sorted_value(const struct browser *browser, const struct row *row)
{
	return browser_place(browser)->question.by_total ? row->total : row->self;
}

struct columns plan_columns(const struct sheet *sheet, const struct browser *browser)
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

void draw_column_titles(struct sheet *sheet, const struct browser *browser,
			const struct columns *columns)
{
	const struct question *question = &browser_place(browser)->question;
	bool owners = question->lists_owners, by_total = question->by_total && !owners;
	const char *mark = sheet->page.terminal.unicode	  ? "▾"
			   : sheet->page.terminal.columns ? "*"
							  : "";
	const char *first = owners ? "SHARE" : "SELF";
	const char *second = owners ? rate_title(&browser->view) : "TOTAL";

	sheet_put_figure(sheet, by_total ? STYLE_FAINT : STYLE_STRONG,
			 page_format(&sheet->page, "%s%s", by_total ? "" : mark, first),
			 FIGURE_WIDTH);
	sheet_put_figure(sheet, by_total ? STYLE_STRONG : STYLE_FAINT,
			 page_format(&sheet->page, "%s%s", by_total ? mark : "", second),
			 2 * FIGURE_WIDTH + 1);
	sheet_move_to(sheet, columns->name);
	sheet_put(sheet, STYLE_FAINT, owners ? "NAME" : "FUNCTION");
	if (columns->detail) {
		sheet_move_to(sheet, columns->detail);
		sheet_put(sheet, STYLE_FAINT,
			  !owners				 ? "MODULE"
			  : browser->view.options.by == ROOT_TID ? "PID/TID"
								 : "PID");
	}
	sheet_end_line(sheet);
}

static void put_bar(struct sheet *sheet, enum style style, u64 value, u64 full)
{
	size_t halves = (size_t)((double)value / (double)full * 2 * BAR_WIDTH + 0.5);

	for (; halves >= 2; halves -= 2)
		sheet_put(sheet, style, "━");
	sheet_put(sheet, style, halves ? "╸" : "");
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

void draw_row(struct sheet *sheet, const struct browser *browser, const struct columns *columns,
	      const struct row *row)
{
	enum style colour = row->in_kernel ? STYLE_KERNEL : STYLE_USER;
	u64 whole = browser->listing.whole;
	struct page *page = &sheet->page;

	sheet_put_figure(sheet, row->self ? STYLE_PLAIN : STYLE_FAINT,
			 figure_percent(page, row->self, whole), FIGURE_WIDTH);
	sheet_put_figure(sheet, STYLE_PLAIN,
			 row->kind == ROW_OWNER ? rate_figure(sheet, &browser->view, row->total)
						: figure_percent(page, row->total, whole),
			 2 * FIGURE_WIDTH + 1);
	if (columns->bar) {
		sheet_move_to(sheet, columns->bar);
		put_bar(sheet, colour, sorted_value(browser, row), columns->full_bar);
	}
	sheet_move_to(sheet, columns->name);
	sheet_put(sheet, row->in_kernel ? STYLE_KERNEL : STYLE_PLAIN,
		  page_shorten(page, row->subject.name, columns->name_width));
	if (columns->detail) {
		sheet_move_to(sheet, columns->detail);
		sheet_put(sheet, STYLE_FAINT,
			  page_shorten(page, row_detail(page, row), sheet_room(sheet)));
	}
	sheet_end_line(sheet);
}

void draw_emptiness(struct sheet *sheet, const struct browser *browser)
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
	sheet_move_to(sheet, GAP);
	sheet_put(sheet, STYLE_FAINT, text);
	sheet_end_line(sheet);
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

void draw_rows(struct sheet *sheet, const struct browser *browser, const struct columns *columns,
	       size_t end, size_t *scroll)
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
			sheet_put(sheet, STYLE_STRONG, heading);
			sheet_end_line(sheet);
		}
		if (line++ >= *scroll && sheet->line < end) {
			sheet->inverse = i == cursor;
			draw_row(sheet, browser, columns, &listing->rows.items[i]);
		}
	}
}
