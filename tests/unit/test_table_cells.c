#include "unit.h"

#include "capture/bpf/table_cells.h"

#define RULE(n) ((struct unwind_rule){ .kind = RULE_OFFSET, .words = (n) })

TEST(a_row_keeps_its_place_and_an_entry_counts_the_rows_before_its_stretch)
{
	const struct unwind_row rows[] = {
		{ 0, RULE(1) }, { 511, RULE(2) }, { 512, RULE(3) }, { 3 * 512 + 7, RULE(4) }
	};
	const u32 places[] = { 0, 511, 0, 7 }, before[] = { 0, 2, 3, 3, 4 };
	struct table_cell cells[ARRAY_SIZE(before)];

	assert_int_equal(table_cells_needed(rows, ARRAY_SIZE(rows)), ARRAY_SIZE(cells));
	table_cells_fill(&(struct cell_writer){ rows, ARRAY_SIZE(rows) }, cells, ARRAY_SIZE(cells));
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_int_equal(cells[i].place, places[i]);
		assert_int_equal(cells[i].rule.words, i + 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		assert_int_equal(cells[i].rows_before, before[i]);
}

TEST(dense_rows_need_no_more_room_than_without_an_index)
{
	struct unwind_row rows[2 * STRETCH_SIZE];
	struct table_cell cells[ARRAY_SIZE(rows)];

	for (u32 i = 0; i < ARRAY_SIZE(rows); i++)
		rows[i] = (struct unwind_row){ i, RULE(1) };
	assert_int_equal(table_cells_needed(rows, ARRAY_SIZE(rows)), ARRAY_SIZE(rows));
	table_cells_fill(&(struct cell_writer){ rows, ARRAY_SIZE(rows) }, cells, ARRAY_SIZE(cells));
	assert_int_equal(cells[1].rows_before, STRETCH_SIZE);
	assert_int_equal(cells[2].rows_before, 2 * STRETCH_SIZE);
}

TEST(a_file_without_rows_has_one_empty_cell)
{
	struct table_cell cell = { 1, 1, RULE(1) };

	assert_int_equal(table_cells_needed(NULL, 0), 1);
	table_cells_fill(&(struct cell_writer){ 0 }, &cell, 1);
	assert_int_equal(cell.rule.kind, RULE_NONE);
}

struct cells_in_memory {
	struct cell_reader reader;
	struct table_cell cells[256];
};

static struct table_cell read_cell(const struct cell_reader *reader, u32 index)
{
	assert_true(index < reader->count);
	return container_of(reader, struct cells_in_memory, reader)->cells[index];
}

TEST(cells_that_were_written_one_by_one_give_each_offset_the_rule_of_its_row)
{
	u64 seed = 1;

	for (u32 widest = 1; widest <= 4 * STRETCH_SIZE; widest *= 2) {
		struct unwind_row rows[50] = { { 0, RULE(0) } };
		struct cells_in_memory table = { { read_cell } };
		struct cell_writer writer = { rows, ARRAY_SIZE(rows) };

		for (u32 i = 1; i < ARRAY_SIZE(rows); i++)
			rows[i] = (struct unwind_row){
				rows[i - 1].offset + 1 + random_below(&seed, widest), RULE(i)
			};
		table.reader.count = table_cells_needed(rows, ARRAY_SIZE(rows));
		for (u32 i = 0; i < table.reader.count; i++)
			table_cells_fill(&writer, &table.cells[i], 1);
		for (u32 offset = 0, row = 0; offset < 300 * STRETCH_SIZE; offset++) {
			row += row + 1 < ARRAY_SIZE(rows) && rows[row + 1].offset == offset;
			assert_int_equal(table_cells_find(&table.reader, offset).words, row);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_row_keeps_its_place_and_an_entry_counts_the_rows_before_its_stretch),
		cmocka_unit_test(dense_rows_need_no_more_room_than_without_an_index),
		cmocka_unit_test(a_file_without_rows_has_one_empty_cell),
		cmocka_unit_test(
			cells_that_were_written_one_by_one_give_each_offset_the_rule_of_its_row),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
