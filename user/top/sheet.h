/* Pieces of text, each with its place and style, for a screen or a pipe. */
#pragma once

#include "base/vec.h"
#include "format/page.h"

#define GAP 2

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
	/* Where the next goes, and how: */
	size_t line, column;
	bool inverse;
};

void sheet_init(struct sheet *sheet, struct terminal terminal);
void sheet_deinit(struct sheet *sheet);

/* The columns that are left on this line. */
size_t sheet_room(const struct sheet *sheet);
/* Cleans @bytes, and cuts them at the edge. */
void sheet_put(struct sheet *sheet, enum style style, const char *bytes);
#define sheet_putf(sheet, style, ...) \
	sheet_put(sheet, style, page_format(&(sheet)->page, __VA_ARGS__))
/* So that it ends before the column @end. */
void sheet_put_figure(struct sheet *sheet, enum style style, const char *text, size_t end);
/* At the right edge, if it fits. */
void sheet_put_aside(struct sheet *sheet, enum style style, const char *text);
void sheet_move_to(struct sheet *sheet, size_t column);
void sheet_end_line(struct sheet *sheet);
