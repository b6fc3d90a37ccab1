#include "base/clock.h"
#include "made_profile.h"
#include "model/moments.h"
#include "model/timeline.h"
#include "unit.h"

static void add(struct profile *profile, u32 stack, u64 value, u64 start, u64 end)
{
	timeline_add(profile, (struct sample){ .user_stack = stack, .value = value },
		     (struct waits){ 0 }, (struct time_span){ start, end });
}

static u64 value_in(const struct profile *profile, u64 start, u64 end)
{
	u64 sum = 0;

	table_for_each(const struct sample, sample, &profile->samples) {
		struct time_span span = timeline_span(&profile->info.timeline, sample->step);

		sum += span.start_ns >= start && span.end_ns <= end ? sample->value : 0;
	}
	return sum;
}

TEST(a_value_is_shared_among_the_steps_that_it_spans)
{
	struct profile *profile = profile_create();

	timeline_cover(profile, (struct timeline){ 1000, 2000, 100 });
	add(profile, 1, 2500, 1150, 1400);
	assert_int_equal(value_in(profile, 1100, 1200), 500);
	assert_int_equal(value_in(profile, 1200, 1400), 2000);
	for (u32 stack = 2; stack < 4002; stack++)
		add(profile, stack, 1, 1575, 1675);
	assert_in_range(value_in(profile, 1500, 1600), 900, 1100);
	assert_int_equal(value_in(profile, 1500, 1700), 4000);
	profile_destroy(profile);
}

TEST(an_earlier_part_leaves_the_samples_at_their_times)
{
	struct profile *profile = profile_create();

	timeline_cover(profile, (struct timeline){ 1000, 2000, 100 });
	add(profile, 1, 7, 1300, 1400);
	timeline_cover(profile, (struct timeline){ 250, 450, 100 });
	assert_int_equal(profile->info.timeline.start_ns, 200);
	assert_int_equal(value_in(profile, 1300, 1400), 7);
	profile_destroy(profile);
}

TEST(many_samples_make_the_steps_longer_and_none_is_lost)
{
	const u32 stacks = 1000, steps = 4000;
	struct profile *profile = profile_create();

	timeline_cover(profile, (struct timeline){ 0, steps, 1 });
	for (u32 step = 0; step < steps; step++) {
		for (u32 stack = 0; stack < stacks; stack++)
			add(profile, stack, 1, step, step + 1);
		assert_in_range(profile->samples.len, 0, MANY_TIMED_SAMPLES);
	}
	assert_int_equal(profile->info.timeline.step_ns, 8);
	assert_int_equal(value_in(profile, 0, steps / 2), stacks * steps / 2);
	assert_int_equal(value_in(profile, 0, steps), stacks * steps);
	profile_destroy(profile);
}

/* Of a function that has 100 samples in each of 40 steps, and then 210 in the last. */
static size_t moments_with_last_step_of(u64 length_ns)
{
	struct profile *profile = made_profile_create();
	u64 start_ns = 40 * NS_PER_S;
	struct history history;
	struct ranking ranking;
	struct view view;
	size_t moments;

	ADD(profile, "web", "work", NULL, 100);
	profile->info.duration_ns = start_ns + length_ns;
	profile->info.timeline = (struct timeline){ 0, start_ns + length_ns, NS_PER_S };
	add(profile, profile_sample(profile, 0)->user_stack, 3900, NS_PER_S, start_ns);
	add(profile, profile_sample(profile, 0)->user_stack, 210, start_ns, start_ns + length_ns);
	assert_succeeds(view_init(&view, profile, &(struct view_options){ 0 }));
	ranking_init(&ranking, &view, 0);
	history_init(&history, &view, &ranking);
	moments = history.outstanding.len;
	history_deinit(&history);
	ranking_deinit(&ranking);
	view_deinit(&view);
	profile_destroy(profile);
	return moments;
}

TEST(a_long_last_step_is_no_moment)
{
	assert_int_equal(moments_with_last_step_of(NS_PER_S), 1);
	assert_int_equal(moments_with_last_step_of(1490 * NS_PER_MS), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_value_is_shared_among_the_steps_that_it_spans),
		cmocka_unit_test(an_earlier_part_leaves_the_samples_at_their_times),
		cmocka_unit_test(many_samples_make_the_steps_longer_and_none_is_lost),
		cmocka_unit_test(a_long_last_step_is_no_moment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
