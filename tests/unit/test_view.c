#include "made_profile.h"
#include "unit.h"

/* The samples in the order of their arrival, as "root|...|leaf=VALUE ". */
static void assert_view(const struct profile *profile, struct view_options options, bool merged,
			const char *expected)
{
	AUTO_VIEW struct view view = { 0 };
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_succeeds(view_init(&view, profile, &options));
	if (merged)
		view_merge_alike(&view);
	for (u32 i = 0; i < view_size(&view); i++) {
		struct view_sample sample;

		if (!view_get(&view, i, &sample))
			continue;
		for (u32 level = 0; level < sample.depth; level++)
			fprintf(out, "%s%s", level ? "|" : "",
				view_string(&view, view_label(&view, sample.labels[level])->text));
		fprintf(out, "=%u ", (u32)sample.value);
	}
	fclose(out);
	assert_string_equal(text, expected);
}

#define ASSERT_VIEW(profile, expected, ...) \
	assert_view(profile, (struct view_options){ __VA_ARGS__ }, false, expected)
#define ASSERT_MERGED(profile, expected, ...) \
	assert_view(profile, (struct view_options){ __VA_ARGS__ }, true, expected)

TEST(only_samples_with_the_same_labels_are_merged)
{
	struct profile *profile = made_profile_create();

	ADD(profile, "a", "main|f", NULL, 1, 7, 7);
	ADD(profile, "a", "f|main", NULL, 2, 7, 7);
	ADD(profile, "a", "main|f", NULL, 4, 8, 8);
	ADD(profile, "b", "main|f", NULL, 8, 8, 8);
	ADD(profile, "a", "main|f", "sys", 16, 7, 7);
	ADD(profile, "a", "main|f", NULL, 32, 7, 7, STACK_TRUNCATED);
	ASSERT_MERGED(profile,
		      "a|main|f=5 a|f|main=2 b|main|f=8 a|main|f|sys=16 a|[truncated]|main|f=32 ",
		      0);
	ASSERT_MERGED(profile, "a-8|main|f=4 b-8|main|f=8 ", .by = ROOT_PID, .focus = "-8");
	profile_destroy(profile);
}

TEST(either_stack_may_be_missing_or_left_out)
{
	struct profile *profile = made_profile_create();

	ADD(profile, "a", "main|read", "sys", 1);
	ADD(profile, "a", "main|?", NULL, 2);
	ADD(profile, "a", NULL, "irq", 3);
	ADD(profile, "", NULL, NULL, 4);
	ASSERT_VIEW(profile, "a|main|read|sys=1 a|main|[unknown]=2 a|irq=3 [unnamed]=4 ", 0);
	ASSERT_VIEW(profile, "a|main|read|-|sys_[k]=1 a|main|[unknown]=2 a|irq_[k]=3 [unnamed]=4 ",
		    .delimited = true, .annotations = true);
	ASSERT_VIEW(profile, "a|sys=1 a=2 a|irq=3 [unnamed]=4 ", .no_user_stacks = true,
		    .delimited = true);
	ASSERT_VIEW(profile, "a|main|read=1 a|main|[unknown]=2 a=3 [unnamed]=4 ",
		    .no_kernel_stacks = true);
	profile_destroy(profile);
}

TEST(markers_follow_the_root_that_was_chosen)
{
	struct profile *profile = made_profile_create();

	ADD(profile, "a", "f", NULL, 1, 7, 8, STACK_INCOMPLETE);
	ADD(profile, "b", "f", NULL, 2, 9, 9, STACK_TRUNCATED);
	ASSERT_VIEW(profile, "a-7|[incomplete]|f=1 b-9|[truncated]|f=2 ", .by = ROOT_PID);
	ASSERT_VIEW(profile, "a-7/8|[incomplete]|f=1 b-9/9|[truncated]|f=2 ", .by = ROOT_TID);
	ASSERT_VIEW(profile, "/web|a|[incomplete]|f=1 /web|b|[truncated]|f=2 ", .by = ROOT_CGROUP);
	ASSERT_VIEW(profile, "a=1 b=2 ", .no_user_stacks = true);
	profile_destroy(profile);
}

TEST(patterns_match_any_label_with_or_without_its_annotation)
{
	struct profile *profile = made_profile_create();

	ADD(profile, "web", "main|parse", NULL, 1);
	ADD(profile, "db", "main", "sys", 2);
	profile->metrics.items[0].lost = 5;
	ASSERT_VIEW(profile, "web|main|parse=1 ", .focus = "^(web|none)$");
	ASSERT_VIEW(profile, "db|main|sys_[k]=2 ", .focus = "^sys$", .annotations = true);
	ASSERT_VIEW(profile, "db|main|sys=2 [lost]=5 ", .ignore = "pars+e");
	ASSERT_VIEW(profile, "web|main|parse=1 ", .focus = "main", .ignore = "sys");
	assert_fails(view_check_pattern("a("), STATUS_USAGE, "'a('");
	profile_destroy(profile);
}

TEST(inlined_frames_come_after_their_function)
{
	struct profile *profile = made_profile_create();
	struct frame outer = { profile_intern(profile, "f()"), profile_intern(profile, "_Z1fv"),
			       profile_intern(profile, "f.cc"), 12 };
	struct frame inner = { profile_intern(profile, "g"),
			       .inlined_into = profile_add_frame(profile, outer) };

	ADD(profile, "a", "placeholder", NULL, 1);
	profile_location(profile, 0)->frame = profile_add_frame(profile, inner);
	ASSERT_VIEW(profile, "a|f()|g_[i]=1 ", .annotations = true);
	ASSERT_VIEW(profile, "a|f()=1 ", .no_inline = true);
	ASSERT_VIEW(profile, "a|_Z1fv (f.cc:12)|g=1 ", .no_demangle = true, .lines = true);
	profile_destroy(profile);
}

TEST(one_metric_shows_at_a_time)
{
	struct profile *profile = made_profile_create();
	AUTO_VIEW struct view view = { 0 };

	ADD(profile, "a", NULL, NULL, 1);
	vec_push(&profile->metrics,
		 (struct metric){ profile_intern(profile, "faults"), .lost = 3 });
	profile_add_sample(profile, (struct sample){ .metric = 1, .value = 20 });
	ASSERT_VIEW(profile, "a=1 ", 0);
	ASSERT_VIEW(profile, "a=20 [lost]=3 ", .metric = "faults");
	assert_fails(view_init(&view, profile, &(struct view_options){ .metric = "cycles" }),
		     STATUS_USAGE, "'cycles'");
	profile_destroy(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_samples_with_the_same_labels_are_merged),
		cmocka_unit_test(either_stack_may_be_missing_or_left_out),
		cmocka_unit_test(markers_follow_the_root_that_was_chosen),
		cmocka_unit_test(patterns_match_any_label_with_or_without_its_annotation),
		cmocka_unit_test(inlined_frames_come_after_their_function),
		cmocka_unit_test(one_metric_shows_at_a_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
