/* Which functions a name means, and which names are suggested for a wrong one. */
#include "unit.h"

#include "base/near_names.h"
#include "symbol/function_search.h"

TEST(a_name_means_overloads_instances_and_whole_copies)
{
	assert_true(names_function("step", "step"));
	assert_true(names_function("step", "step.constprop.0.isra.0"));
	assert_true(names_function("step", "(anonymous namespace)::step(int)"));
	assert_true(names_function("a::b", "a::b(std::function<void (int)>) const"));
	assert_true(names_function("a::b", "a::b[abi:cxx11](int) [clone .isra.0]"));
	assert_true(names_function("a::b", "std::pair<int, int> a::b<c<int> >(int)"));
	assert_true(names_function("a::operator()", "a::operator()(int)"));
	assert_true(names_function("net/http.(*conn).serve", "net/http.(*conn).serve"));
}

TEST(a_name_means_nothing_that_would_count_a_call_twice)
{
	assert_false(names_function("step", "step.cold"));
	assert_false(names_function("step", "step.isra.0.part.0"));
	assert_false(names_function("step", "step@plt"));
	assert_false(names_function("a::b", "a::b(int) [clone .cold]"));
	assert_false(names_function("a::b", "non-virtual thunk to a::b(int)"));
	assert_false(names_function("a::b", "a::b(int)::{lambda()#1}::operator()() const"));
}

TEST(a_name_means_no_other_that_contains_it)
{
	assert_false(names_function("step", "steps"));
	assert_false(names_function("step", "a::step()"));
	assert_false(names_function("main", "main.main"));
	assert_false(names_function("int", "int twice<int>(int)"));
	assert_false(names_function("box", "box<int> make<int>(int)"));
}

TEST(the_three_nearest_names_are_listed_once_each)
{
	const char *names[] = { "do_write_all", "read", "writev", "wrote", "writev", "pwrite64" };
	CLEANUP(near_names_deinit) struct near_names near = { "write" };
	AUTO_FREE char *list = NULL;

	assert_null(near_names_list(&near));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		near_names_offer(&near, names[i]);
	list = near_names_list(&near);
	assert_string_equal(list, "writev, wrote or pwrite64");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_means_overloads_instances_and_whole_copies),
		cmocka_unit_test(a_name_means_nothing_that_would_count_a_call_twice),
		cmocka_unit_test(a_name_means_no_other_that_contains_it),
		cmocka_unit_test(the_three_nearest_names_are_listed_once_each),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
