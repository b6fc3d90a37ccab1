/* Tables of two figures, a bar if there is room, a name and a note. Several can share columns. */
#pragma once

#include "base/vec.h"
#include "format/page.h"

#define GAP	     2
#define FIGURE_WIDTH (sizeof("100.0%") - 1)

struct row {
	const char *figures[2];
	double bar;
	enum style bar_style;
	const char *name, *note;
	bool heading;
};

typedef VEC(struct row) row_vec;

/* A heading has an empty line before it. */
void rows_write(struct page *page, const row_vec *rows);
