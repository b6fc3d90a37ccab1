#include "capture/bpf/table_cells.h"

#include "row_search.h"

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

static bool row_starts_by(void *table, __u32 index, __u32 place)
{
	const struct cell_reader *reader = table;

	return reader->read(reader, index).place <= place;
}

struct unwind_rule table_cells_find(const struct cell_reader *reader, u64 offset)
{
	u32 stretch = MIN(offset / STRETCH_SIZE, reader->count - 1);
	u32 row = reader->read(reader, stretch).rows_before - 1;

	if (stretch + 1 < reader->count)
		search_rows((void *)reader, &row, reader->read(reader, stretch + 1).rows_before,
			    STRETCH_BITS + 1, offset % STRETCH_SIZE);
	return row < reader->count ? reader->read(reader, row).rule : NO_RULE;
}
