/* Lays out styled text for a terminal, or plainly for anything else. */
#pragma once

#include <locale.h>
#include <stdio.h>

#include "base/arena.h"
#include "format/terminal.h"

/* The width of a file or a pipe. */
#define PAGE_UNLIMITED (SIZE_MAX / 4)
/* Even there a name is shortened to this, as those of C++ run to hundreds of columns. */
#define PAGE_WIDEST_NAME 100

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_USER,
	STYLE_KERNEL,
	STYLE_WARNING,
	STYLE_GROWN,
	STYLE_SHRUNK,
	STYLE_GOOD,
	STYLE_BAD,
};

struct page {
	FILE *out;
	struct terminal terminal;
	size_t width;
	size_t column;
	const char *ellipsis, *arrow;
	/* Private: */
	size_t blanks; /* owed before the next text, so that no line ends in any */
	struct arena strings;
	locale_t previous_locale;
};

void page_init(struct page *page, FILE *out, struct terminal terminal);
void page_deinit(struct page *page);

/* These return clean text, from any bytes. It lasts as long as the page. */
const char *page_format(struct page *page, const char *format, ...) PRINTF_LIKE(2);
const char *page_shorten(struct page *page, const char *bytes, size_t width);

/* These take clean text. */
void page_put(struct page *page, enum style style, const char *text);
/* Ends at @column. */
void page_put_right(struct page *page, enum style style, const char *text, size_t column);
/* Breaks between words where the line is full. */
void page_put_wrapped(struct page *page, enum style style, const char *text);
/* The same, but further lines start at the present column. */
void page_put_hanging(struct page *page, enum style style, const char *text);

/* A bar that is @width columns long when @fraction is 1. Needs a Unicode terminal. */
void page_put_bar(struct page *page, enum style style, double fraction, size_t width);
/* Moves right, if it is not yet at @column. */
void page_move_to(struct page *page, size_t column);
void page_end_line(struct page *page);
