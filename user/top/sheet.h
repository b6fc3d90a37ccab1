/* The look of `profile top`: a browser as pieces of text, each with its place and style. */
#pragma once

#include "format/page.h"
#include "top/browser.h"

struct span {
	size_t line, column;
	enum style style;
	bool inverse;
	const char *text; /* clean, and within the width */
};

struct sheet {
	VEC(struct span) spans; /* in reading order */
	struct page page;	/* has their text */
	size_t width;
	/* Private: */
	size_t line, column;
	bool inverse;
};

void sheet_init(struct sheet *sheet, struct terminal terminal);
void sheet_deinit(struct sheet *sheet);

/* A whole screen. @scroll, the table's first visible line, moves to keep the cursor in sight. */
void sheet_draw_screen(struct sheet *sheet, const struct browser *browser, size_t height,
		       size_t *scroll);
/* The header and the first @rows rows, for a pipe. */
void sheet_draw_table(struct sheet *sheet, const struct browser *browser, size_t rows);
