#include "base/interner.h"
#include "base/memory.h"
#include "unit.h"

TEST(equal_text_has_one_id_and_empty_text_has_zero)
{
	struct interner strings;

	interner_init(&strings);
	assert_int_equal(intern(&strings, "main"), 1);
	assert_int_equal(intern(&strings, ""), 0);
	assert_int_equal(intern_n(&strings, "mainly", 4), 1);
	assert_int_equal(intern_n(&strings, "main\0junk", 9), 1);
	assert_int_equal(intern(&strings, "mai"), 2);
	assert_int_equal(interner_count(&strings), 3);
	interner_deinit(&strings);
}

TEST(text_of_any_length_stays_where_it_is)
{
	struct interner strings;
	const char *first;

	interner_init(&strings);
	first = interned(&strings, intern(&strings, "first"));
	for (int length = 10; length < 40000; length += 97) {
		AUTO_FREE char *text = must_asprintf("%*d", length, length);

		assert_string_equal(interned(&strings, intern(&strings, text)), text);
	}
	assert_ptr_equal(interned(&strings, 1), first);
	assert_string_equal(first, "first");
	interner_deinit(&strings);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_text_has_one_id_and_empty_text_has_zero),
		cmocka_unit_test(text_of_any_length_stays_where_it_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
