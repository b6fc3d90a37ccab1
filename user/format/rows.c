#include "format/rows.h"

#include "format/text.h"

#define FIGURES_WIDTH	  (2 * FIGURE_WIDTH + GAP)
#define BAR_WIDTH	  10
#define NARROWEST_FOR_BAR 72
/* When piped, one long name pushes its own note aside and not those of all rows. */
#define WIDEST_PIPED_NAMES 60

struct columns {
	size_t bar_width;
	size_t name_start, name_width;
	size_t note_start, note_width;
};

/* The widest name once each is shortened, which often takes off much more than it must. */
static size_t widest_shown_name(struct page *page, const row_vec *rows, size_t name_width)
{
	size_t widest = 0;

	vec_for_each(row, rows) {
		size_t width = text_width(page_shorten(page, row->name, name_width));

		if (page->terminal.columns || width <= WIDEST_PIPED_NAMES)
			widest = MAX(widest, width);
	}
	return widest;
}

static struct columns fit_columns(struct page *page, const row_vec *rows)
{
	struct columns columns = { .name_start = FIGURES_WIDTH + GAP };
	size_t names = 0, notes = 0, room;

	if (page->terminal.unicode && page->width >= NARROWEST_FOR_BAR) {
		columns.bar_width = BAR_WIDTH;
		columns.name_start += BAR_WIDTH + 1;
	}
	room = page->width - columns.name_start - GAP;
	vec_for_each(row, rows) {
		names = MAX(names, text_width(row->name));
		notes = MAX(notes, text_width(row->note));
	}
	/* Notes get what the names leave, and a third at least. */
	columns.note_width = MIN(notes, MAX(room - MIN(room, names), room / 3));
	columns.name_width = MIN(names, room - columns.note_width);
	if (!page->terminal.columns)
		columns.name_width = MIN(columns.name_width, PAGE_WIDEST_NAME);
	names = widest_shown_name(page, rows, columns.name_width);
	columns.note_start = columns.name_start + names + GAP;
	return columns;
}

static void write_row(struct page *page, const struct columns *columns, const struct row *row)
{
	enum style style = row->heading ? STYLE_STRONG : STYLE_PLAIN;

	if (row->heading)
		page_end_line(page);
	page_put_right(page, style, row->figures[0], FIGURE_WIDTH);
	page_put_right(page, style, row->figures[1], FIGURES_WIDTH);
	page_move_to(page, FIGURES_WIDTH + GAP);
	page_put_bar(page, row->bar_style, row->bar, columns->bar_width);
	page_move_to(page, columns->name_start);
	page_put(page, style, page_shorten(page, row->name, columns->name_width));
	page_move_to(page, MAX(columns->note_start, page->column + GAP));
	page_put(page, row->heading ? STYLE_STRONG : STYLE_FAINT,
		 page_shorten(page, row->note, columns->note_width));
	page_end_line(page);
}

void rows_write(struct page *page, const row_vec *rows)
{
	struct columns columns = fit_columns(page, rows);

	vec_for_each(row, rows)
		write_row(page, &columns, row);
}
