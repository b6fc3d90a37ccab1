#include "base/clock.h"
#include "made_profile.h"
#include "model/sum.h"
#include "unit.h"

struct profiles {
	struct profile *sum, *first, *second;
};

/* The two number their strings and stacks differently. */
static struct profiles profiles_make(void)
{
	struct profiles made = { profile_create(), made_profile_create(), made_profile_create() };

	ADD(made.first, "app", "main|parse", NULL, 3);
	ADD(made.first, "app", "main|load", "read", 5);
	ADD(made.second, "other", "start|idle", NULL, 1);
	ADD(made.second, "app", "main|parse", NULL, 4);
	return made;
}

static void profiles_deinit(struct profiles *made)
{
	profile_destroy(made->sum);
	profile_destroy(made->first);
	profile_destroy(made->second);
}

static void assert_folded(const struct profile *profile, const char *expected)
{
	AUTO_FREE char *text = RENDER(format_by_name("folded")->write, profile);

	assert_string_equal(text, expected);
}

TEST(equal_stacks_add_up_and_others_stay_apart)
{
	CLEANUP(profiles_deinit) struct profiles made = profiles_make();

	sum_add_profile(made.sum, made.first, NULL, NULL);
	sum_add_profile(made.sum, made.second, NULL, NULL);
	assert_folded(made.sum, "app;main;load;read 5\napp;main;parse 7\nother;start;idle 1\n");
}

TEST(durations_and_losses_add_up_from_the_first_start)
{
	CLEANUP(profiles_deinit) struct profiles made = profiles_make();

	made.first->info.start_ns = 100 * NS_PER_S;
	made.second->info.start_ns = 110 * NS_PER_S;
	made.first->metrics.items[0].lost = 2;
	made.second->metrics.items[0].lost = 9;
	sum_add_profile(made.sum, made.first, NULL, NULL);
	sum_add_profile(made.sum, made.second, NULL, NULL);
	assert_int_equal(made.sum->info.start_ns, 100 * NS_PER_S);
	assert_int_equal(made.sum->info.duration_ns, 20 * NS_PER_S);
	assert_int_equal(made.sum->metrics.len, 1);
	assert_int_equal(made.sum->metrics.items[0].lost, 11);
}

static u64 halve(void *context __attribute__((unused)),
		 const struct profile *profile __attribute__((unused)), const struct sample *sample)
{
	return sample->value / 2;
}

TEST(a_sample_that_weighs_nothing_leaves_nothing_behind)
{
	CLEANUP(profiles_deinit) struct profiles made = profiles_make();

	sum_add_profile(made.sum, made.second, halve, NULL);
	assert_folded(made.sum, "app;main;parse 2\n");
	assert_int_equal(made.sum->tasks.len, 1);
	assert_int_equal(made.sum->locations.len, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_stacks_add_up_and_others_stay_apart),
		cmocka_unit_test(durations_and_losses_add_up_from_the_first_start),
		cmocka_unit_test(a_sample_that_weighs_nothing_leaves_nothing_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
