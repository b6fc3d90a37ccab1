#include "base/memory.h"
#include "languages/java/methods.h"
#include "unit.h"

static void assert_named(const char *class, const char *method, const char *expected)
{
	AUTO_FREE char *name = java_method_name(class, method);

	assert_string_equal(name, expected);
}

TEST(hidden_classes_lose_what_differs_between_runs)
{
	assert_named("com/shop/Cart$1", "total", "com.shop.Cart$1.total");
	assert_named("com/shop/Cart", "lambda$total$0", "com.shop.Cart.lambda$total$0");
	assert_named("shop/Cart$$Lambda$14", "run", "shop.Cart$$Lambda.run");
	assert_named("shop/Cart$$Lambda$14+0x0000000800c03000", "run", "shop.Cart$$Lambda.run");
	assert_named("shop/Cart$$Lambda+0x00007f0b4c000a00", "run", "shop.Cart$$Lambda.run");
	assert_named("java/lang/invoke/LambdaForm$MH+0x800000001", "invoke",
		     "java.lang.invoke.LambdaForm$MH.invoke");
}

TEST(lines_are_found_in_both_encodings_and_in_any_order)
{
	/* Line 300 at 0, 302 at 4, 303 at 30, and then 298 at 20. */
	static const u8 old[] = { 0xff, 0, 216, 6, 4 << 3 | 2, 26 << 3 | 1, 0xff, 19, 9, 0, 77 };
	static const u8 new[] = { 0xff, 1, 217, 7, 4 << 3 | 2, 26 << 3 | 1, 0xff, 20, 10, 0, 77 };
	static const u32 lines[][2] = {
		{ 0, 300 }, { 3, 300 }, { 4, 302 }, { 25, 298 }, { 99, 303 }
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		assert_int_equal(java_line_at(cursor_over(old, sizeof(old)), 17, lines[i][0]),
				 lines[i][1]);
		assert_int_equal(java_line_at(cursor_over(new, sizeof(new)), 21, lines[i][0]),
				 lines[i][1]);
	}
	assert_int_equal(java_line_at(cursor_over(old, 6), 17, 25), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hidden_classes_lose_what_differs_between_runs),
		cmocka_unit_test(lines_are_found_in_both_encodings_and_in_any_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
