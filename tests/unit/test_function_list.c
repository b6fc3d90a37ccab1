/* Which function each address gets where symbols nest and overlap. */
#include "unit.h"

#include "tables/symbol_index.h"
#include "worker/function_list.h"

#define ADDRESSES 64

static void make_index(struct symbol_index *index, const struct function *functions, size_t count)
{
	struct function_list list = { 0 };
	page_places places = { 0 };

	*index = (struct symbol_index){ 0 };
	for (size_t i = 0; i < count; i++)
		function_list_add(&list, functions[i]);
	function_list_put(&list, &(struct outlet){ &index->stored.bytes }, &places);
	function_list_deinit(&list);
	index->head.items = (u8 *)places.items; /* so that it is freed */
	index->pages.items = places.items;
	index->pages.len = places.len;
}

/* The first letter of the function's name, '?' for none, or '.' outside all. */
static char letter_at(struct symbol_index *index, u64 address)
{
	struct symbol_page page = symbol_index_page_for(index, address);
	const struct symbol *symbol = symbol_page_find(&page, address);

	for (size_t i = 1; i < page.symbols.len; i++)
		assert_true(page.symbols.items[i - 1].start + page.symbols.items[i - 1].size <=
			    page.symbols.items[i].start);
	return !symbol ? '.' : *flat_string(&page.strings, symbol->name) ?: '?';
}

static void lay_out(const struct function *functions, size_t count, char picture[ADDRESSES + 1])
{
	struct symbol_index index;

	make_index(&index, functions, count);
	for (u64 address = 0; address < ADDRESSES; address++)
		picture[address] = letter_at(&index, address);
	picture[ADDRESSES] = '\0';
	symbol_index_deinit(&index);
}

TEST(an_address_belongs_to_the_function_around_it_that_starts_last)
{
	static const char *const names[] = { "a", "b", "c", "d", "e", "f", "g", "h" };
	const u32 spacing = ADDRESSES / ARRAY_SIZE(names);
	u64 seed = 1;

	for (int round = 0; round < 2000; round++) {
		char expected[ADDRESSES + 1] = "", found[ADDRESSES + 1];
		struct function functions[ARRAY_SIZE(names)];
		u32 rotation = random_below(&seed, ARRAY_SIZE(names));

		memset(expected, '.', ADDRESSES);
		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			u64 start = i * spacing + random_below(&seed, spacing);
			u64 end = start + random_below(&seed, 3 * spacing);

			functions[(i + rotation) % ARRAY_SIZE(names)] =
				(struct function){ start, end, names[i] };
			memset(expected + start, *names[i], MIN(end, ADDRESSES) - start);
		}
		lay_out(functions, ARRAY_SIZE(functions), found);
		assert_string_equal(found, expected);
	}
}

TEST(labels_extents_and_local_aliases_yield_to_proper_functions)
{
	const struct function functions[] = {
		{ 0, 6, "alias", .local = true },
		{ 0, 6, "function" },
		{ 0, 6 },
		{ 2, 64, "inner_label", .end_is_limit = true },
		{ 3, 5 },
		{ 8, 64, "label", .end_is_limit = true },
		{ 11, 13, "next" },
		{ 14, 16 },
	};
	char found[ADDRESSES + 1];

	lay_out(functions, ARRAY_SIZE(functions), found);
	found[18] = '\0';
	assert_string_equal(found, "ffffff..lllnn.??..");
}

TEST(a_function_stays_on_one_page_with_all_that_it_encloses)
{
	struct function functions[301] = { { 399, 800, "outer" } };
	struct symbol_index index;

	for (u64 i = 1; i < ARRAY_SIZE(functions); i++)
		functions[i] = (struct function){ 4 * i, 4 * i + 2, "small" };
	make_index(&index, functions, ARRAY_SIZE(functions));
	assert_true(index.pages.len > 2);
	for (u64 address = 4; address <= 1200; address++) {
		char around = address >= 399 && address < 800 ? 'o' : '.';

		assert_int_equal(letter_at(&index, address), address % 4 < 2 ? 's' : around);
	}
	symbol_index_deinit(&index);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_address_belongs_to_the_function_around_it_that_starts_last),
		cmocka_unit_test(labels_extents_and_local_aliases_yield_to_proper_functions),
		cmocka_unit_test(a_function_stays_on_one_page_with_all_that_it_encloses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
