#include "made_profile.h"
#include "unit.h"

TEST(the_leaf_comes_first_and_the_hottest_stack_last)
{
	struct profile *profile = made_profile_create();
	AUTO_FREE char *text = NULL;

	ADD(profile, "app", "main|read", "sys", 3, .pid = 7, .tid = 7);
	ADD(profile, "app", "main|read", "sys", 4, .pid = 7, .tid = 8);
	ADD(profile, "app", "ma\033in", NULL, 5, .pid = 9);
	profile->metrics.items[0].lost = 1;
	text = RENDER(stacks_write, profile, .view.delimited = true);
	assert_string_equal(text, "    -                [lost]\n"
				  "        1\n\n"
				  "    ma?in\n"
				  "    -                app (9)\n"
				  "        5\n\n"
				  "    sys\n"
				  "    --\n"
				  "    read\n"
				  "    main\n"
				  "    -                app (7)\n"
				  "        7\n\n");
	profile_destroy(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_leaf_comes_first_and_the_hottest_stack_last),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
