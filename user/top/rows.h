/* The table of `profile top`: its columns, their titles and its rows. */
#pragma once

#include "top/browser.h"
#include "top/sheet.h"

#define FIGURE_WIDTH 7
#define NAME_WIDTH   40 /* at least, if there is room */

/* Where the parts of a row begin; 0 for those that are left out. */
struct columns {
	size_t bar, name, detail;
	size_t name_width;
	u64 full_bar;
};

struct columns plan_columns(const struct sheet *sheet, const struct browser *browser);
void draw_column_titles(struct sheet *sheet, const struct browser *browser,
			const struct columns *columns);
void draw_row(struct sheet *sheet, const struct browser *browser, const struct columns *columns,
	      const struct row *row);
/* Up to the line @end. @scroll, the first visible one, moves to keep the cursor in sight. */
void draw_rows(struct sheet *sheet, const struct browser *browser, const struct columns *columns,
	       size_t end, size_t *scroll);
/* Says why there are none. */
void draw_emptiness(struct sheet *sheet, const struct browser *browser);

/* How fast @value comes about: in CPUs, in threads that wait, or in events a second. */
const char *rate_figure(struct sheet *sheet, const struct view *view, u64 value);
