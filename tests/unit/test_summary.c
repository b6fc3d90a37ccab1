#include "format/text.h"
#include "made_profile.h"
#include "unit.h"

#define LONG_NAME                                                                          \
	"std::_Rb_tree<std::basic_string<char, std::char_traits<char> >, std::less<void> " \
	">::find(std::basic_string<char, std::char_traits<char> > const&)"
#define SHORTENED_NAME                                                                     \
	"std::_Rb_tree<std::basic_string<char, std::char_traits<char> >, std::less<void> " \
	">::find(...)"

/* Piped, with each run of blanks as one. */
static char *squeezed(const struct profile *profile, struct format_options options)
{
	char *text = render(summary_write, profile, options), *to = text;

	for (const char *from = text; *from; from++) {
		if (from[0] != ' ' || from[1] != ' ')
			*to++ = *from;
	}
	*to = '\0';
	return text;
}

#define SUMMARY(profile, ...) squeezed(profile, (struct format_options){ __VA_ARGS__ })

TEST(shares_and_load_follow_from_the_samples)
{
	struct profile *profile = made_profile_create();
	AUTO_FREE char *text = NULL;

	ADD(profile, "web", "main|walk|walk|walk", NULL, 1000, .pid = 7);
	ADD(profile, "web", "main|walk|read", "sys", 600, .pid = 7, .tid = 8);
	ADD(profile, "db", "main", NULL, 400, .pid = 9);
	text = SUMMARY(profile, 0);
	assert_contains(text,
			"10.0 s, 2,000 samples, load 2.00 of 4 CPUs, 70.0% user, 30.0% kernel");
	assert_contains(text, "80.0% 1.60 web 7\n 20.0% 0.40 db 9\n");
	assert_contains(text, "50.0% 80.0% walk app\n 30.0% 30.0% sys [kernel]\n"
			      " 20.0% 100.0% main app\n");
	assert_contains(text, "30.0% web > main > walk > read > sys\n");
	assert_contains(text, "\nQuality: 0 lost, 0 unnamed, 0 incomplete\n");
	profile_destroy(profile);
}

TEST(processes_of_one_name_are_one_row_unless_pids_are_asked_for)
{
	struct profile *profile = made_profile_create();
	AUTO_FREE char *text = NULL, *by_pid = NULL;

	for (u32 pid = 1; pid <= 200; pid++)
		ADD(profile, "cc1", "main", NULL, 2, .pid = pid);
	ADD(profile, "cc1", "main", NULL, 600, .pid = 999);
	text = SUMMARY(profile, 0);
	assert_contains(text, "100.0% 1.00 cc1 201 processes\n");
	by_pid = SUMMARY(profile, .view.by = ROOT_PID, .top = 2);
	assert_contains(by_pid, "cc1 999\n 0.2% <0.01 cc1 1\n 39.8% 0.40 (199 more)\n");
	profile_destroy(profile);
}

TEST(the_last_line_gives_advice_on_the_flaws_that_matter)
{
	struct profile *profile = made_profile_create();
	AUTO_FREE char *text = NULL;

	ADD(profile, "a", "main|?", NULL, 4);
	ADD(profile, "a", "f", NULL, 396, .ending = STACK_INCOMPLETE);
	ADD(profile, "k", NULL, "kthread", 400);
	profile->metrics.items[0].lost = 200;
	profile->info.lost_advice = profile_intern(profile, "lower -F");
	profile->info.unnamed_advice = profile_intern(profile, "install symbols");
	profile->info.incomplete_advice = profile_intern(profile, "rebuild");
	text = SUMMARY(profile, 0);
	assert_contains(text, "1,000 samples");
	assert_string_equal(
		strstr(text, "Quality"),
		"Quality: 20.0% lost (lower -F), 0.5% unnamed, 99.0% incomplete (rebuild)\n");
	profile_destroy(profile);
}

TEST(an_empty_summary_says_why)
{
	struct profile *profile = made_profile_create();
	AUTO_FREE char *idle = NULL, *filtered = NULL;

	profile->info.why_empty = profile_intern(profile, "the target slept");
	idle = SUMMARY(profile, 0);
	assert_contains(idle, "No samples: the target slept\n");
	ADD(profile, "a", "f", NULL, 5);
	filtered = SUMMARY(profile, .view.focus = "absent");
	assert_contains(filtered, "0 of 5 samples");
	assert_contains(filtered, "No samples: none passes --focus");
	profile_destroy(profile);
}

static struct profile *crowded_profile(void)
{
	struct profile *profile = made_profile_create();

	for (u32 i = 1; i <= 50; i++) {
		AUTO_FREE char *comm = must_asprintf("日本語\033[31m%u", i);
		AUTO_FREE char *stack =
			must_asprintf("_start|main|%0200u|a|b|c|%u" LONG_NAME, i, i);

		ADD(profile, comm, stack, i % 2 ? "entry|sys|copy" : NULL, i, .pid = i);
	}
	profile->info.target = profile_intern(profile, LONG_NAME);
	profile->info.lost_advice = profile_intern(profile, LONG_NAME);
	profile->metrics.items[0].lost = 1;
	return profile;
}

TEST(no_line_is_wider_than_the_terminal)
{
	CLEANUP(text_locale_leave) locale_t previous = text_locale_enter();
	struct profile *profile = crowded_profile();

	for (u32 columns = 40; columns <= 200; columns++) {
		AUTO_FREE char *text = RENDER(summary_write, profile,
					      .terminal = { columns, .unicode = columns % 2 });
		u32 lines = 0;

		assert_lacks(text, "\033");
		assert_lacks(text, " \n");
		for (char *rest = text; *rest; lines++)
			assert_in_range(text_width(strsep(&rest, "\n")), 0, columns);
		if (columns >= 80)
			assert_in_range(lines, 30, 42);
	}
	profile_destroy(profile);
}

TEST(a_pipe_gets_names_of_bounded_length_and_no_colour)
{
	struct profile *profile = crowded_profile();
	AUTO_FREE char *piped = SUMMARY(profile, 0);
	AUTO_FREE char *coloured = SUMMARY(profile, .terminal = { 80, .colour = true });

	assert_contains(piped, "% 50" SHORTENED_NAME " app\n");
	assert_contains(piped, " > ... > a > b > c > 50" SHORTENED_NAME "\n");
	assert_lacks(piped, "\033");
	assert_contains(coloured, "\033[1mFUNCTION\033[0m");
	profile_destroy(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shares_and_load_follow_from_the_samples),
		cmocka_unit_test(processes_of_one_name_are_one_row_unless_pids_are_asked_for),
		cmocka_unit_test(the_last_line_gives_advice_on_the_flaws_that_matter),
		cmocka_unit_test(an_empty_summary_says_why),
		cmocka_unit_test(no_line_is_wider_than_the_terminal),
		cmocka_unit_test(a_pipe_gets_names_of_bounded_length_and_no_colour),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
