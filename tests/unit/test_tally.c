/* What a tally forgets, and counts whose keys are damaged. */
#include "unit.h"

#include "collect/metrics.h"
#include "collect/tally_counts.h"

enum {
	TASK_ID = 11,
	CALLERS_ID = 13,
};

static struct tally *tally_with_task_and_callers(void)
{
	struct tally *tally = tally_create(0, 0);

	tally_learn_task(tally, TASK_ID, &(struct task_identity){ 1, 1, .comm = "app" }, "/");
	tally_learn_kernel_callers(tally, CALLERS_ID, (u64[]){ 10, 20, 30, 40 }, 4);
	return tally;
}

TEST(an_id_of_another_kind_is_not_known)
{
	const struct count_key keys[] = {
		{ { CALLERS_ID } },
		{ { TASK_ID }, .kernel_callers = TASK_ID },
		{ { TASK_ID }, .user_callers = CALLERS_ID, .user_leaf.code = CALLERS_ID },
	};
	struct tally *tally = tally_with_task_and_callers();

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		tally_count(tally, &keys[i], (struct count){ 1, 1 }, (struct period){ 0 });
	assert_int_equal(tally->orphans, ARRAY_SIZE(keys));
	assert_int_equal(tally->profile->samples.len, 0);
	tally_destroy(tally);
}

TEST(a_metric_that_no_trigger_has_stays_out_of_the_profile)
{
	struct trigger clock = { TRIGGER_CLOCK, CPU_METRIC };
	struct tally *tally = tally_with_task_and_callers();

	for (u8 metric = 0; metric < 2; metric++)
		tally_count(tally, &(struct count_key){ { TASK_ID }, .metric = metric },
			    (struct count){ 1, 1 }, (struct period){ 0 });
	finish_metrics(tally, &(struct sampling_settings){ { &clock, 1 }, .frequency = 99 });
	assert_int_equal(tally->profile->samples.len, 1);
	table_for_each(struct sample, sample, &tally->profile->samples)
		assert_int_equal(sample->metric, 0);
	tally_destroy(tally);
}

TEST(user_callers_outlast_one_ageing_but_not_two)
{
	struct binary binary = { { .serial = 1, .references = 1 }, .path = "/app" };
	const struct raw_frame frames[] = { make_frame(FRAME_FILE, 17, 10),
					    make_frame(FRAME_FILE, 17, 20) };
	const struct count_key key = { { TASK_ID }, .user_callers = 15, .user_leaf = frames[0] };
	struct tally *tally = tally_with_task_and_callers();

	tally_learn_code(tally, key.user_leaf.code, &binary.code);
	tally_learn_user_callers(tally, key.user_callers, frames, ARRAY_SIZE(frames));
	assert_false(tally_age_callers(tally, 1));
	assert_true(tally_age_callers(tally, 0));
	assert_false(tally_knows(tally, ID_USER_CALLERS, key.user_callers));
	assert_int_equal(tally_place(tally, &key).status, PLACEMENT_DONE);

	tally_learn_user_callers(tally, key.user_callers + 2, frames, ARRAY_SIZE(frames));
	assert_true(tally_age_callers(tally, 0));
	assert_int_equal(tally_place(tally, &key).status, PLACEMENT_FAILED);
	assert_true(tally_knows(tally, ID_KERNEL_CALLERS, CALLERS_ID));
	tally_destroy(tally);
}

TEST(a_frame_in_code_that_was_never_told_of_has_no_place)
{
	const struct raw_frame frame = make_frame(FRAME_GENERATED, 17, 10);
	struct tally *tally = tally_with_task_and_callers();

	assert_int_equal(tally_place_walk(tally, &(struct count_key){ { TASK_ID } },
					  &(struct walked_stack){ &frame, 1, WALK_WHOLE })
				 .status,
			 PLACEMENT_FAILED);
	tally_destroy(tally);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_id_of_another_kind_is_not_known),
		cmocka_unit_test(a_frame_in_code_that_was_never_told_of_has_no_place),
		cmocka_unit_test(user_callers_outlast_one_ageing_but_not_two),
		cmocka_unit_test(a_metric_that_no_trigger_has_stays_out_of_the_profile),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
