/* The automaton of a pattern, against fnmatch(). */
#include "unit.h"

#include <fnmatch.h>

#include "capture/comm_glob.h"

static bool accepts(const struct comm_glob *glob, const char *name)
{
	u32 states = 1;

	for (; *name; name++)
		states = ((states << 1) & glob->accepts[(u8)*name]) | (states & glob->stars);
	return states & glob->matched;
}

static void join_at_random(char *text, const char *const *parts, u32 count, u64 *seed)
{
	*text = '\0';
	for (u32 left = random_below(seed, 6); left; left--)
		text = stpcpy(text, parts[random_below(seed, count)]);
}

TEST(random_patterns_match_as_fnmatch_does)
{
	static const char *const elements[] = { "a",	"b",	"*",	"*",	 "?",
						"[ab]", "[!a]", "[]a]", "[0-9]", "[[:digit:]b]",
						"\\*",	"/",	"]" };
	static const char *const letters[] = { "a", "a", "b", "1", "*", "]", "/", "\xe9" };
	u64 seed = 1, matched = 0;

	for (int i = 0; i < 2000; i++) {
		char pattern[128], name[COMM_SIZE];
		struct comm_glob glob;

		join_at_random(pattern, elements, ARRAY_SIZE(elements), &seed);
		assert_succeeds(comm_glob_compile(&glob, pattern));
		for (int j = 0; j < 100; j++) {
			join_at_random(name, letters, ARRAY_SIZE(letters), &seed);
			if (accepts(&glob, name) != !fnmatch(pattern, name, 0))
				fail_msg("'%s' against '%s'", name, pattern);
			matched += accepts(&glob, name);
		}
	}
	assert_true(matched > 1000);
}

TEST(a_pattern_may_be_as_long_as_a_name_but_no_longer)
{
	struct comm_glob glob;

	assert_succeeds(comm_glob_compile(&glob, "*fifteen-letters*"));
	assert_true(accepts(&glob, "fifteen-letters"));
	assert_false(accepts(&glob, "fifteen-letter"));
	assert_fails(comm_glob_compile(&glob, "sixteen-letters?"), STATUS_USAGE, "15 bytes");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_patterns_match_as_fnmatch_does),
		cmocka_unit_test(a_pattern_may_be_as_long_as_a_name_but_no_longer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
