#include "base/memory.h"
#include "format/text.h"
#include "unit.h"

static void assert_gives(char *text, const char *expected)
{
	assert_string_equal(text, expected);
	free(text);
}

TEST(controls_become_question_marks)
{
	assert_gives(text_clean("a\n\033\x7f\xc2\x9b\xe2\x80\xa8;é日😀"), "a?????;é日😀");
	assert_gives(text_clean_folded(";a;\t"), ":a:?");
}

TEST(each_invalid_byte_is_replaced)
{
	assert_gives(text_clean("cut\xe6\x97"), "cut\ufffd\ufffd");
	assert_gives(text_clean("\x9b\xff!"), "\ufffd\ufffd!");
	assert_gives(text_clean("\xc0\xbb"), "\ufffd\ufffd");		/* an overlong ';' */
	assert_gives(text_clean("\xed\xa0\x80"), "\ufffd\ufffd\ufffd"); /* a surrogate */
	assert_gives(text_clean("\xf4\x90\x80\x80"), "\ufffd\ufffd\ufffd\ufffd"); /* too high */
}

TEST(width_counts_cells)
{
	CLEANUP(text_locale_leave) locale_t previous = text_locale_enter();

	assert_int_equal(text_width("a日本e\u0301"), 6);
	assert_int_equal(text_prefix("a日本", 4), strlen("a日"));
	assert_gives(text_shorten("日本語の名前", 8, "~"), "日~名前");
}

TEST(parameters_go_first_then_templates_then_the_middle)
{
	const char *name = "ns::map<int, vec<int> >::find(key const&) const";

	assert_gives(text_shorten(name, strlen(name), "~"), name);
	assert_gives(text_shorten(name, 40, "~"), "ns::map<int, vec<int> >::find(~) const");
	assert_gives(text_shorten(name, 30, "~"), "ns::map<~>::find(~) const");
	assert_gives(text_shorten("abcdefghijklmnop", 10, "~"), "abc~klmnop");
	assert_gives(text_shorten("abcdef", 2, "..."), "ab");
}

TEST(a_method_keeps_its_class)
{
	const char *mapped = "boolean java.util.regex.Pattern$CharPropertyGreedy.match(int, int)";

	assert_gives(text_shorten(mapped, 40, "~"), "~Pattern$CharPropertyGreedy.match(~)");
	assert_gives(text_shorten(mapped, 30, "~"), "~CharPropertyGreedy.match(~)");
	assert_gives(text_shorten("com.shop.Cart.lambda$total$0", 20, "~"), "~Cart.lambda$total$0");
	assert_gives(text_shorten("com.shop.Cart.<init>", 15, "..."), "...Cart.<init>");
	assert_gives(text_shorten("com.shop.Cart$1.run", 15, "~"), "~Cart$1.run");
	assert_gives(text_shorten("a_long_name.constprop.0", 16, "~"), "a_lon~onstprop.0");
}

TEST(brackets_that_are_no_lists_stay)
{
	assert_gives(text_shorten("s::operator<<(a<b>, long)", 20, "~"), "s::operator<<(~)");
	assert_gives(text_shorten("f::operator()(int, long)", 20, "~"), "f::operator()(~)");
	assert_gives(text_shorten("(anonymous namespace)::f(int, int)", 30, "~"),
		     "(anonymous namespace)::f(~)");
	assert_gives(text_shorten("<Vec<u8, Global> as Drop>::drop", 25, "~"),
		     "<Vec<~> as Drop>::drop");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(controls_become_question_marks),
		cmocka_unit_test(each_invalid_byte_is_replaced),
		cmocka_unit_test(width_counts_cells),
		cmocka_unit_test(parameters_go_first_then_templates_then_the_middle),
		cmocka_unit_test(a_method_keeps_its_class),
		cmocka_unit_test(brackets_that_are_no_lists_stay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
