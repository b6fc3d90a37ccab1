#include "base/clock.h"
#include "cli/values.h"
#include "unit.h"

static u64 time_of(const char *text)
{
	u64 ns = 0;

	assert_succeeds(parse_time("-d", text, &ns));
	return ns;
}

TEST(times_have_units_and_fractions)
{
	assert_int_equal(time_of("10"), 10 * NS_PER_S);
	assert_int_equal(time_of("1.1"), 1100 * NS_PER_MS);
	assert_int_equal(time_of(".5s"), 500 * NS_PER_MS);
	assert_int_equal(time_of("500ms"), 500 * NS_PER_MS);
	assert_int_equal(time_of("2m"), 120 * NS_PER_S);
	assert_int_equal(time_of("1.5h"), 5400 * NS_PER_S);
}

TEST(bad_times_are_refused)
{
	static const char *const bad[] = {
		"",   ".",   "s",    "0",   "0.0ms", "-1",    "+1",
		" 1", "1e3", "0x10", "inf", "1x",    "1.2.3", "99999999999999999999h"
	};
	u64 ns;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(parse_time("-d", bad[i], &ns), STATUS_USAGE, "-d: ");
}

TEST(numbers_stay_within_their_bounds)
{
	static const char *const bad[] = {
		"", "0", "11", "-1", "5x", "4294967297", "18446744073709551617"
	};
	u32 number;

	assert_succeeds(parse_number("-n", "10", 1, 10, &number));
	assert_int_equal(number, 10);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(parse_number("-n", bad[i], 1, 10, &number), STATUS_USAGE, "1 to 10");
}

TEST(lists_add_up_sorted_and_without_repeats)
{
	static const u32 expected[] = { 0, 1, 2, 3, 8, 9, 40 };
	u32_vec list = { 0 };

	assert_succeeds(parse_cpu_list("-C", "8,0-3", &list));
	assert_succeeds(parse_id_list("-p", "40\n9 2, 8", &list));
	assert_int_equal(list.len, ARRAY_SIZE(expected));
	assert_memory_equal(list.items, expected, sizeof(expected));
	vec_deinit(&list);
}

TEST(bad_lists_are_refused)
{
	static const char *const bad[] = { "",	 ",",  "1,", "1,,2",	    "3-1",
					   "1-", "-1", "1x", "0-4294967295" };
	u32_vec list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(parse_cpu_list("-C", bad[i], &list), STATUS_USAGE, "list of CPUs");
	assert_fails(parse_id_list("-p", "0", &list), STATUS_USAGE, "list of ids");
	assert_fails(parse_id_list("-p", "1-3", &list), STATUS_USAGE, "list of ids");
	vec_deinit(&list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_have_units_and_fractions),
		cmocka_unit_test(bad_times_are_refused),
		cmocka_unit_test(numbers_stay_within_their_bounds),
		cmocka_unit_test(lists_add_up_sorted_and_without_repeats),
		cmocka_unit_test(bad_lists_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
