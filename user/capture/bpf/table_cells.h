/* Lays the rows of an unwind table out for the kernel: see struct table_cell. */
#pragma once

#include "base/compiler.h"
#include "unwind_row.h"

/* As many as there are rows, unless those are sparse. It may exceed MAX_CELLS. */
size_t table_cells_needed(const struct unwind_row *rows, size_t count);
void table_cells_fill(struct table_cell *cells, const struct unwind_row *rows, size_t count);
