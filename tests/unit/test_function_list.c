/* Which function each address gets where symbols nest and overlap. */
#include "unit.h"

#include "tables/symbol_index.h"
#include "worker/function_list.h"

#define ADDRESSES 64

/* Gives each address the first letter of its function's name, '?' for none, or '.' outside all. */
static void lay_out(const struct function *functions, size_t count, char picture[ADDRESSES + 1])
{
	struct function_list list = { 0 };
	struct symbol_index index = { 0 };
	struct string_pool strings;
	byte_vec flat = { 0 };
	struct cursor tables;

	string_pool_init(&strings);
	for (size_t i = 0; i < count; i++)
		function_list_add(&list, functions[i]);
	function_list_put(&list, &strings, &flat);
	tables = cursor_over(flat.items, flat.len);
	flat_take(&tables, &index.symbols);
	for (size_t i = 1; i < index.symbols.len; i++)
		assert_true(index.symbols.items[i - 1].start + index.symbols.items[i - 1].size <=
			    index.symbols.items[i].start);
	for (u64 address = 0; address < ADDRESSES; address++) {
		const struct symbol *symbol = symbol_index_find(&index, address);

		picture[address] = !symbol	  ? '.'
				   : symbol->name ? strings.text.items[symbol->name]
						  : '?';
	}
	picture[ADDRESSES] = '\0';
	vec_deinit(&flat);
	string_pool_deinit(&strings);
	function_list_deinit(&list);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_address_belongs_to_the_function_around_it_that_starts_last),
		cmocka_unit_test(labels_extents_and_local_aliases_yield_to_proper_functions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
