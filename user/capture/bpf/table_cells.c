#include "capture/bpf/table_cells.h"

size_t table_cells_needed(const struct unwind_row *rows, size_t count)
{
	/* The entry after a stretch's own says where its rows end. */
	return count ? MAX(count, (size_t)rows[count - 1].offset / STRETCH_SIZE + 2) : 1;
}

void table_cells_fill(struct cell_writer *writer, struct table_cell *cells, size_t count)
{
	const struct unwind_row *rows = writer->rows;
	size_t next = writer->next, before = writer->rows_before;

	for (size_t i = 0; i < count; i++, next++) {
		struct unwind_row row =
			next < writer->count ? rows[next] : (struct unwind_row){ 0 };

		while (before < writer->count && rows[before].offset / STRETCH_SIZE < next)
			before++;
		cells[i] = (struct table_cell){ before, row.offset % STRETCH_SIZE, row.rule };
	}
	writer->next = next;
	writer->rows_before = before;
}

struct unwind_rule table_cells_find(const struct cell_reader *reader, u64 offset)
{
	u32 stretch = MIN(offset / STRETCH_SIZE, reader->count - 1);
	u32 low = reader->read(reader, stretch).rows_before;
	u32 high =
		stretch + 1 < reader->count ? reader->read(reader, stretch + 1).rows_before : low;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (reader->read(reader, middle).place <= offset % STRETCH_SIZE)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? reader->read(reader, low - 1).rule : NO_RULE;
}
