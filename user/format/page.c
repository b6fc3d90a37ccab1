#include "format/page.h"

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"
#include "format/text.h"

/* Below this no table is worth reading, and the terminal may as well wrap it. */
#define NARROWEST 40

void page_init(struct page *page, FILE *out, struct terminal terminal)
{
	*page = (struct page){
		.out = out,
		.terminal = terminal,
		.width = terminal.columns ? MAX(terminal.columns, NARROWEST) : PAGE_UNLIMITED,
		.ellipsis = terminal.unicode ? "…" : "...",
		.arrow = terminal.unicode ? "›" : ">",
		.previous_locale = text_locale_enter(),
	};
}

void page_deinit(struct page *page)
{
	arena_deinit(&page->strings);
	text_locale_leave(&page->previous_locale);
}

const char *page_shorten(struct page *page, const char *bytes, size_t width)
{
	AUTO_FREE char *clean = text_clean(bytes);
	AUTO_FREE char *text = text_shorten(clean, width, page->ellipsis);

	return arena_strdup(&page->strings, text);
}

const char *page_format(struct page *page, const char *format, ...)
{
	AUTO_FREE char *bytes = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&bytes, format, args) < 0)
		out_of_memory();
	va_end(args);
	return page_shorten(page, bytes, PAGE_UNLIMITED);
}

void page_put(struct page *page, enum style style, const char *text)
{
	/* From the basic palette, which the user's theme keeps readable on light and on dark. */
	static const char *const codes[] = {
		[STYLE_STRONG] = "1",  [STYLE_FAINT] = "2",    [STYLE_USER] = "36",
		[STYLE_KERNEL] = "35", [STYLE_WARNING] = "33", [STYLE_GROWN] = "31",
		[STYLE_SHRUNK] = "34", [STYLE_GOOD] = "32",    [STYLE_BAD] = "1;31",
	};

	if (!*text)
		return;
	fprintf(page->out, "%*s", (int)page->blanks, "");
	page->blanks = 0;
	if (page->terminal.colour && style != STYLE_PLAIN)
		fprintf(page->out, "\033[%sm%s\033[0m", codes[style], text);
	else
		fputs(text, page->out);
	page->column += text_width(text);
}

void page_put_right(struct page *page, enum style style, const char *text, size_t column)
{
	page_move_to(page, column - MIN(column, text_width(text)));
	page_put(page, style, text);
}

/* The bytes of @text to put on this line: whole words, unless one is longer than a line. */
static size_t fitting_words(const struct page *page, const char *text, size_t margin)
{
	size_t length = text_prefix(text, page->width - MIN(page->width, page->column));
	size_t words = length;

	while (words && text[words] && text[words] != ' ')
		words--;
	return words || page->column > margin ? words : length;
}

static void wrap(struct page *page, enum style style, const char *text, size_t margin)
{
	while (*text) {
		size_t length = fitting_words(page, text, margin);

		page_put(page, style, arena_strndup(&page->strings, text, length));
		text += length;
		if (*text) {
			page_end_line(page);
			page_move_to(page, margin);
		}
		text += strspn(text, " ");
	}
}

void page_put_wrapped(struct page *page, enum style style, const char *text)
{
	wrap(page, style, text, 0);
}

void page_put_hanging(struct page *page, enum style style, const char *text)
{
	wrap(page, style, text, MIN(page->column, page->width * 3 / 4));
}

void page_put_bar(struct page *page, enum style style, double fraction, size_t width)
{
	static const char *const blocks[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	size_t eighths = (size_t)(fraction * (double)width * 8 + 0.5);

	for (; eighths > 8; eighths -= 8)
		page_put(page, style, blocks[8]);
	page_put(page, style, blocks[eighths]);
}

void page_move_to(struct page *page, size_t column)
{
	if (column > page->column) {
		page->blanks += column - page->column;
		page->column = column;
	}
}

void page_end_line(struct page *page)
{
	fputc('\n', page->out);
	page->column = page->blanks = 0;
}
