#include "made_profile.h"
#include "unit.h"

TEST(stacks_that_print_alike_are_one_line)
{
	struct profile *profile = made_profile_create();
	AUTO_FREE char *text = NULL;

	ADD(profile, "a\n", "x;y", NULL, 1, .pid = 1);
	ADD(profile, "a\t", "x:y", NULL, 2, .pid = 2);
	ADD(profile, "a?", NULL, "x:y", UINT32_MAX);
	profile->metrics.items[0].lost = 9;
	text = RENDER(folded_write, profile, 0);
	assert_string_equal(text, "[lost] 9\na?;x:y 4294967298\n");
	profile_destroy(profile);
}

TEST(no_samples_give_no_lines)
{
	struct profile *profile = profile_create();
	AUTO_FREE char *text = RENDER(folded_write, profile, 0);

	assert_string_equal(text, "");
	profile_destroy(profile);
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* The names extend each other with bytes on both sides of ' ' and ';'. */
TEST(random_stacks_come_out_as_sorting_their_lines_would_give)
{
	static const char *const names[] = { "f", "f.cold", "f 5", "f (x)", "f<T>", "fé", "f0" };
	enum {
		NAMES = ARRAY_SIZE(names),
		STACKS = NAMES * NAMES * NAMES
	};
	struct profile *profile = made_profile_create();
	AUTO_FREE char *text = NULL;
	char lines[STACKS][64];
	size_t count = 0;
	u64 seed = 1;
	char *rest;

	/* Each number is one stack: its digits choose the frames. */
	for (u32 number = 1; number < STACKS; number++) {
		u32 value = random_below(&seed, 100);
		char stack[40] = "", *end = stack;

		for (u32 digits = number; digits; digits /= NAMES)
			end += sprintf(end, "|%s", names[digits % NAMES]);
		ADD(profile, "a", stack + 1, NULL, value);
		for (char *bar = stack; (bar = strchr(bar, '|'));)
			*bar = ';';
		if (value)
			sprintf(lines[count++], "a%s %u", stack, value);
	}
	qsort(lines, count, sizeof(lines[0]), compare_lines);
	rest = text = RENDER(folded_write, profile, 0);
	for (size_t i = 0; i < count; i++)
		assert_string_equal(strsep(&rest, "\n"), lines[i]);
	assert_string_equal(rest, "");
	profile_destroy(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_that_print_alike_are_one_line),
		cmocka_unit_test(no_samples_give_no_lines),
		cmocka_unit_test(random_stacks_come_out_as_sorting_their_lines_would_give),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
