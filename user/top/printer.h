/* Tables on stdout, without ever waiting for its reader. */
#pragma once

#include "top/browser.h"

/* All zeroes to begin. */
struct printer {
	char *text; /* NULL unless a table is on its way out */
	size_t size, written;
	u64 skipped; /* tables that were due meanwhile */
	bool reader_left;
};

void printer_deinit(struct printer *printer);

/* One table for each metric. */
void printer_add(struct printer *printer, struct browser *browser, size_t rows);
/* Writes what stdout takes at once. */
struct error *printer_write(struct printer *printer);
