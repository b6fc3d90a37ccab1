/* Lays the rows of an unwind table out for the kernel: see struct table_cell. */
#pragma once

#include "base/compiler.h"
#include "unwind_row.h"

/* As many as there are rows, unless those are sparse. It may exceed MAX_CELLS. */
size_t table_cells_needed(const struct unwind_row *rows, size_t count);

/* Set the rows and zero the rest to start. */
struct cell_writer {
	const struct unwind_row *rows;
	size_t count;
	size_t next, rows_before; /* a cell; and those before its stretch */
};

/* Writes the next @count cells. */
void table_cells_fill(struct cell_writer *writer, struct table_cell *cells, size_t count);

/* Cells that can only be read one by one. */
struct cell_reader {
	struct table_cell (*read)(const struct cell_reader *reader, u32 index);
	u32 count;
};

/* The rule at @offset in the rows that the cells were made of. */
struct unwind_rule table_cells_find(const struct cell_reader *reader, u64 offset);
