#include "top/printer.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

#include "base/text_stream.h"
#include "top/look.h"

void printer_deinit(struct printer *printer)
{
	free(printer->text);
	printer->text = NULL;
	printer->size = printer->written = 0;
}

static void print_table(FILE *out, const struct browser *browser, size_t rows)
{
	CLEANUP(sheet_deinit) struct sheet sheet;
	size_t line = 0;

	sheet_init(&sheet, (struct terminal){ 0 });
	draw_table(&sheet, browser, rows);
	sheet.page.out = out;
	vec_for_each(span, &sheet.spans) {
		for (; line < span->line; line++)
			page_end_line(&sheet.page);
		page_move_to(&sheet.page, span->column);
		page_put(&sheet.page, span->style, span->text);
	}
	fputs("\n\n", out);
}

void printer_add(struct printer *printer, struct browser *browser, size_t rows)
{
	size_t metrics = browser->recent.sum->metrics.len;
	FILE *out;

	if (printer->text) {
		printer->skipped++;
		return;
	}
	out = must_open_text(&printer->text, &printer->size);
	for (size_t i = 0; i < metrics; i++) {
		print_table(out, browser, rows);
		if (metrics > 1)
			browser_next_metric(browser);
	}
	fclose(out);
}

struct error *printer_write(struct printer *printer)
{
	struct pollfd out = { STDOUT_FILENO, POLLOUT };

	/* O_NONBLOCK would change stdout for others too. A pipe with any room takes PIPE_BUF. */
	while (printer->text && poll(&out, 1, 0) > 0) {
		ssize_t count = write(out.fd, printer->text + printer->written,
				      MIN(printer->size - printer->written, PIPE_BUF));

		if (count < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		if (count < 0 && errno != EPIPE)
			return error_new("cannot write to stdout: %m; redirect it elsewhere");
		printer->reader_left = count < 0;
		printer->written += (size_t)count;
		if (printer->reader_left || printer->written == printer->size)
			printer_deinit(printer);
	}
	return NULL;
}
