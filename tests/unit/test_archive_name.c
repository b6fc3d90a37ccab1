#include "base/clock.h"
#include "base/memory.h"
#include "parse/archive_name.h"
#include "unit.h"

/* 2026-12-25 23:30:00 UTC, according to date(1). */
#define START_NS (1798241400 * NS_PER_S + 7 * NS_PER_MS)

TEST(a_name_is_the_start_in_utc_to_the_millisecond)
{
	AUTO_FREE char *name = archive_name(START_NS + NS_PER_MS - 1);
	u64 start_ns;

	assert_string_equal(name, "profile-20261225T233000.007Z.pb.gz");
	assert_true(archive_name_parse(name, &start_ns));
	assert_int_equal(start_ns, START_NS);
}

TEST(names_that_only_look_like_ours_are_not)
{
	static const char *const others[] = {
		"",
		"profile-.pb.gz",
		"profile-20261225T233000.007Z.pb.gz.keep",
		"old-profile-20261225T233000.007Z.pb.gz",
		"profile-20261225T233000.7Z.pb.gz",
		"profile-20261225T233000.1007Z.pb.gz",
		"profile-20261225T233000.-07Z.pb.gz",
		"profile-20260230T233000.007Z.pb.gz",
		"profile-99991225T233000.007Z.pb.gz",
		"profile-19691225T233000.007Z.pb.gz",
	};
	u64 start_ns;

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_false(archive_name_parse(others[i], &start_ns));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_is_the_start_in_utc_to_the_millisecond),
		cmocka_unit_test(names_that_only_look_like_ours_are_not),
	};

	setenv("TZ", "EST5", true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
