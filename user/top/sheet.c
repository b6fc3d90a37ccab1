#include "top/sheet.h"

#include "format/text.h"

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

size_t sheet_room(const struct sheet *sheet)
{
	return sheet->width - MIN(sheet->width, sheet->column);
}

void sheet_put(struct sheet *sheet, enum style style, const char *bytes)
{
	const char *text = page_format(&sheet->page, "%s", bytes);

	text = arena_strndup(&sheet->page.strings, text, text_prefix(text, sheet_room(sheet)));
	if (*text)
		vec_push(&sheet->spans,
			 { sheet->line, sheet->column, style, sheet->inverse, text });
	sheet->column += text_width(text);
}

void sheet_move_to(struct sheet *sheet, size_t column)
{
	column = MIN(column, sheet->width);
	if (sheet->inverse && column > sheet->column)
		sheet_putf(sheet, STYLE_PLAIN, "%*s", (int)(column - sheet->column), "");
	sheet->column = MAX(sheet->column, column);
}

void sheet_put_figure(struct sheet *sheet, enum style style, const char *text, size_t end)
{
	sheet_move_to(sheet, end - MIN(end, text_width(text)));
	sheet_put(sheet, style, text);
}

void sheet_put_aside(struct sheet *sheet, enum style style, const char *text)
{
	if (sheet->width == PAGE_UNLIMITED)
		sheet_putf(sheet, style, "  %s", text);
	else if (text_width(text) + GAP <= sheet_room(sheet))
		sheet_put_figure(sheet, style, text, sheet->width);
}

void sheet_end_line(struct sheet *sheet)
{
	if (sheet->inverse)
		sheet_move_to(sheet, sheet->width);
	sheet->line++;
	sheet->column = 0;
	sheet->inverse = false;
}
