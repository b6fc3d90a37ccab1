#include "base/cursor.h"
#include "unit.h"

#define OVER(literal) cursor_over(literal, sizeof(literal) - 1)

TEST(integers_are_little_endian)
{
	struct cursor cursor = OVER("\x01\x02\x03\x04\xfe\xff");

	assert_int_equal(cursor_u32(&cursor), 0x04030201);
	assert_int_equal(cursor_int(&cursor, 2), -2);
	assert_false(cursor.failed);
}

TEST(a_read_past_the_end_gives_zero_and_sticks)
{
	struct cursor cursor = OVER("\x01\x02\x03");

	assert_int_equal(cursor_u32(&cursor), 0);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor_slice(&cursor, 0).failed);
}

TEST(an_array_whose_size_wraps_is_refused)
{
	struct cursor cursor = OVER("12345678");

	assert_null(cursor_array(&cursor, (UINT64_C(1) << 61) + 1, 8));
}

TEST(leb128_has_seven_bits_in_each_byte)
{
	struct cursor cursor = OVER("\xb9\x64\xff\x7e\x80");
	struct cursor endless = OVER("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01");

	assert_int_equal(cursor_uleb(&cursor), 0x39 + (0x64 << 7));
	assert_int_equal(cursor_sleb(&cursor), 0x7f + (0x7e << 7) - (1 << 14));
	assert_false(cursor.failed);
	cursor_uleb(&cursor);
	assert_true(cursor.failed);
	cursor_uleb(&endless);
	assert_true(endless.failed);
}

TEST(a_string_needs_its_terminator)
{
	struct cursor cursor = OVER("one\0two");

	assert_string_equal(cursor_string(&cursor), "one");
	assert_string_equal(cursor_string(&cursor), "");
	assert_true(cursor.failed);
}

TEST(text_is_read_field_by_field)
{
	struct cursor text = OVER("7fA0-12 \t42\nrest");
	struct cursor line = cursor_until(&text, '\n');

	assert_int_equal(cursor_number(&line, 16), 0x7fa0);
	cursor_expect(&line, "-12");
	cursor_skip_blanks(&line);
	assert_int_equal(cursor_number(&line, 10), 42);
	assert_false(line.failed);
	assert_int_equal(cursor_left(&line), 0);
	assert_true(cursor_accept(&text, "rest"));
}

TEST(a_number_must_fit_64_bits)
{
	struct cursor highest = OVER("18446744073709551615"), above = OVER("18446744073709551616");

	assert_int_equal(cursor_number(&highest, 10), UINT64_MAX);
	cursor_number(&above, 10);
	assert_true(above.failed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_are_little_endian),
		cmocka_unit_test(a_read_past_the_end_gives_zero_and_sticks),
		cmocka_unit_test(an_array_whose_size_wraps_is_refused),
		cmocka_unit_test(leb128_has_seven_bits_in_each_byte),
		cmocka_unit_test(a_string_needs_its_terminator),
		cmocka_unit_test(text_is_read_field_by_field),
		cmocka_unit_test(a_number_must_fit_64_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
