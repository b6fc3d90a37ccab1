/* Random profiles are saved and read back, and must then print as they did. */
#include "made_profile.h"
#include "unit.h"

#include "base/clock.h"
#include "base/io.h"
#include "model/timeline.h"
#include "parse/load.h"

#define PROFILES 40
#define STEPS	 10
#define START_NS (1700000000 * NS_PER_S)

static const char *random_name(u64 *seed)
{
	static const char *const names[] = { "main", "f",  "f.cold",   "f (x)", "a::b<T>()",
					     "x;y",  "fé", "\xff\x01", "\"q\\", "libc+0x1a" };

	return names[random_below(seed, ARRAY_SIZE(names))];
}

static u32 random_frame(struct profile *profile, u64 *seed, u32 most_inlined)
{
	u32 frame = 0;

	for (u32 count = 1 + random_below(seed, most_inlined + 1); count; count--) {
		const char *text = random_name(seed);
		string_id name = profile_intern(profile, text);
		u32 line = random_below(seed, 3);

		frame = profile_add_frame(
			profile, (struct frame){ name, is_stand_in_name(text) ? 0 : name,
						 line ? profile_intern(profile, "src/a.c") : 0,
						 line, frame });
	}
	return frame;
}

static u32 random_stack(struct profile *profile, u64 *seed, enum code_kind kind)
{
	const char *path = (const char *[]){ "/usr/bin/app", KERNEL_MODULE, JIT_MODULE }[kind];
	u32 module =
		profile_add_module(profile, (struct module){ profile_intern(profile, path), kind });
	u32 stack = 0;

	for (u32 depth = random_below(seed, 5); depth; depth--) {
		u32 frame = random_frame(profile, seed, kind == CODE_USER ? 2 : 0);
		struct location location = { .address = frame, .module = module, .frame = frame };

		stack = profile_add_stack(profile, stack, profile_add_location(profile, location));
	}
	return stack;
}

static u32 random_waker(struct profile *profile, u64 *seed, u32 holder)
{
	struct waker waker = { .holder = holder, .kind = random_below(seed, WAKER_KINDS) };

	waker.name =
		profile_intern(profile, waker.kind == WAKER_TASK ? random_name(seed)
								 : waker_kind_name(waker.kind));
	waker.user_stack = random_stack(profile, seed, CODE_USER);
	waker.kernel_stack = random_stack(profile, seed, CODE_KERNEL);
	waker.ending = waker.user_stack ? random_below(seed, STACK_TRUNCATED + 1) : STACK_WHOLE;
	return profile_add_waker(profile, waker);
}

static struct waits make_wait(struct profile *profile, u64 *seed, struct sample *sample)
{
	struct waits waits = { 1 + random_below(seed, 9), .longest = sample->value };

	sample->state = random_below(seed, 4) ? STATE_SLEEPING : STATE_PREEMPTED;
	waits.longest_start_ns = START_NS + random_below(seed, 1000);
	if (sample->state == STATE_PREEMPTED)
		return waits;
	waits.for_cpu = sample->value / 3;
	/* None, a waker, or a waker and a holder. */
	for (u32 count = random_below(seed, 3); count; count--)
		sample->waker = random_waker(profile, seed, sample->waker);
	return waits;
}

static void add_random_sample(struct profile *profile, u64 *seed, bool is_wait)
{
	struct waits waits = { 0 };
	struct task task = { .pid = 1 + random_below(seed, 3) };
	struct sample sample = { 0 };

	task.tid = task.pid + 10 * random_below(seed, 2);
	task.comm = profile_intern(profile, random_name(seed));
	task.process = profile_intern(profile, random_name(seed));
	task.cgroup = profile_intern(profile, random_below(seed, 2) ? "/" : "/web.service");
	sample.task = profile_add_task(profile, task);
	sample.user_stack =
		random_stack(profile, seed, random_below(seed, 4) ? CODE_USER : CODE_JIT);
	sample.kernel_stack = random_stack(profile, seed, CODE_KERNEL);
	sample.ending = sample.user_stack ? random_below(seed, STACK_TRUNCATED + 1) : STACK_WHOLE;
	sample.value = 1 + random_below(seed, 1000);
	sample.value <<= random_below(seed, 40);
	if (is_wait)
		waits = make_wait(profile, seed, &sample);
	if (profile->info.timeline.step_ns)
		sample.step = random_below(seed, STEPS);
	profile_add_waits(profile, sample, waits);
}

static struct profile *random_profile(u64 seed)
{
	struct profile *profile = made_profile_create();
	bool has_waits = seed & 1;

	profile->info.start_ns = START_NS;
	if (has_waits)
		profile->metrics.items[0] =
			(struct metric){ profile_intern(profile, OFF_CPU_METRIC),
					 profile_intern(profile, UNIT_MICROSECONDS) };
	if (seed & 2)
		timeline_cover(profile,
			       (struct timeline){ START_NS, START_NS + profile->info.duration_ns,
						  profile->info.duration_ns / STEPS });
	seed *= 0x9e3779b97f4a7c15; /* xorshift is slow to leave a small seed behind */
	for (u32 count = 1 + random_below(&seed, 60); count; count--)
		add_random_sample(profile, &seed, has_waits);
	profile->metrics.items[0].lost = random_below(&seed, 3);
	return profile;
}

static struct profile *save_and_load(format_writer *write, const struct profile *profile,
				     struct view_options view)
{
	CLEANUP(merge_deinit) struct merge merge;
	AUTO_BYTES byte_vec bytes = { 0 };
	FILE *out = open_memstream((char **)&bytes.items, &bytes.len);

	assert_succeeds(write(out, profile, &(struct format_options){ view }));
	assert_int_equal(fclose(out), 0);
	merge_init(&merge);
	merge.name = "saved";
	assert_succeeds(load_bytes(&merge, &bytes, &(struct load_options){ 0 }));
	return merge_finish(&merge);
}

static void assert_same_stacks(const struct profile *a, const struct profile *b,
			       struct view_options view)
{
	AUTO_FREE char *expected = RENDER(folded_write, a, view);
	AUTO_FREE char *found = RENDER(folded_write, b, view);

	assert_true(*expected);
	assert_string_equal(found, expected);
}

TEST(pprof_keeps_every_view)
{
	static const struct view_options views[] = {
		{ ROOT_COMM },
		{ ROOT_TID, .annotations = true, .lines = true },
		{ ROOT_PID, .delimited = true, .no_inline = true },
		{ ROOT_CGROUP, .no_user_stacks = true },
		{ ROOT_COMM, .no_kernel_stacks = true, .no_demangle = true, .focus = "main|f" },
	};

	for (u64 seed = 1; seed <= PROFILES; seed++) {
		struct profile *profile = random_profile(seed);
		struct profile *loaded = save_and_load(pprof_write, profile, views[0]);

		for (size_t i = 0; i < ARRAY_SIZE(views); i++)
			assert_same_stacks(profile, loaded, views[i]);
		assert_int_equal(loaded->info.duration_ns, profile->info.duration_ns);
		assert_int_equal(loaded->info.cpus, profile->info.cpus);
		assert_int_equal(loaded->metrics.items[0].period_ns,
				 profile->metrics.items[0].period_ns);
		profile_destroy(loaded);
		profile_destroy(profile);
	}
}

struct step_sum {
	u64 value, with_holder;
	struct waits waits;
};

static void sum_steps(const struct profile *profile, struct step_sum *sums)
{
	for (u32 i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		assert_in_range(sample->step, 0, STEPS - 1);
		sums[sample->step].value += sample->value;
		if (profile_waker(profile, sample->waker)->holder)
			sums[sample->step].with_holder += sample->value;
		waits_add(&sums[sample->step].waits, profile_waits(profile, i));
	}
}

TEST(pprof_keeps_the_timeline_the_waits_and_the_holders)
{
	for (u64 seed = 1; seed <= PROFILES; seed++) {
		struct profile *profile = random_profile(seed);
		struct profile *loaded =
			save_and_load(pprof_write, profile, (struct view_options){ 0 });
		struct step_sum expected[STEPS] = { 0 }, found[STEPS] = { 0 };

		sum_steps(profile, expected);
		sum_steps(loaded, found);
		assert_memory_equal(found, expected, sizeof(found));
		assert_memory_equal(&loaded->info.timeline, &profile->info.timeline,
				    sizeof(struct timeline));
		profile_destroy(loaded);
		profile_destroy(profile);
	}
}

TEST(folded_stacks_keep_what_their_annotations_say)
{
	static const struct view_options views[] = {
		{ .annotations = true },
		{ .annotations = false },
		{ .no_inline = true },
		{ .no_kernel_stacks = true },
	};

	for (u64 seed = 1; seed <= PROFILES; seed++) {
		struct profile *profile = random_profile(seed);
		struct profile *loaded = save_and_load(folded_write, profile, views[0]);

		for (size_t i = 0; i < ARRAY_SIZE(views); i++)
			assert_same_stacks(profile, loaded, views[i]);
		profile_destroy(loaded);
		profile_destroy(profile);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pprof_keeps_every_view),
		cmocka_unit_test(pprof_keeps_the_timeline_the_waits_and_the_holders),
		cmocka_unit_test(folded_stacks_keep_what_their_annotations_say),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
