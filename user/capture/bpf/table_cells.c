#include "capture/bpf/table_cells.h"

size_t table_cells_needed(const struct unwind_row *rows, size_t count)
{
	/* The entry after a stretch's own says where its rows end. */
	return count ? MAX(count, (size_t)rows[count - 1].offset / STRETCH_SIZE + 2) : 1;
}

void table_cells_fill(struct table_cell *cells, const struct unwind_row *rows, size_t count)
{
	size_t needed = table_cells_needed(rows, count), before = 0;

	for (size_t i = 0; i < needed; i++) {
		struct unwind_row row = i < count ? rows[i] : (struct unwind_row){ 0 };

		while (before < count && rows[before].offset / STRETCH_SIZE < i)
			before++;
		cells[i] = (struct table_cell){ before, row.offset % STRETCH_SIZE, row.rule };
	}
}
