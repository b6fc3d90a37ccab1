#include <stdlib.h>

#include "base/clock.h"
#include "cli/moment.h"
#include "unit.h"

/* Expected values are from date(1). This is 2026-12-25 23:30:00 UTC: the 26th, in our zone. */
#define NOW  UINT64_C(1798241400)
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

static void assert_means(const char *text, u64 seconds, u64 milliseconds)
{
	u64 ns = 0;

	assert_succeeds(parse_moment("--since", text, NOW * NS_PER_S, &ns));
	if (ns != seconds * NS_PER_S + milliseconds * NS_PER_MS)
		fail_msg("'%s' gives %.3f", text, (double)ns / NS_PER_S);
}

TEST(ages_count_back_from_now)
{
	assert_means("now", NOW, 0);
	assert_means("10m", NOW - 600, 0);
	assert_means("-1.5h", NOW - 5400, 0);
	assert_means("1h30m", NOW - 5400, 0);
	assert_means("500ms", NOW - 1, 500);
	assert_means("2 days ago", NOW - 172800, 0);
	assert_means("99999999999999999999999d", 0, 0);
}

TEST(dates_and_times_are_local)
{
	assert_means("today", NOW - 1800, 0);
	assert_means("00:20", NOW - 600, 0);
	assert_means("yesterday 23:30:05", NOW - 3595, 0);
	assert_means("2026-12-26", NOW - 1800, 0);
	assert_means("2026/12/26 0:30", NOW, 0);
	assert_means("2026-07-01 12:00", 1782900000, 0);
}

TEST(a_zone_decides_the_hour_and_the_day)
{
	assert_means("23:00 UTC", NOW - 1800, 0);
	assert_means("2026-12-25T23:30:00.25Z", NOW, 250);
	assert_means("2026-12-26T05:00+05:30", NOW, 0);
	assert_means("2026-12-25 15:30:00 -0800", NOW, 0);
	assert_means("20261225T233000.123Z", NOW, 123);
	assert_means("@1798241400.5", NOW, 500);
}

TEST(what_is_no_time_is_refused)
{
	static const char *const bad[] = { "",		 "10",
					   "2026",	 "m",
					   "10x",	 "10m 5",
					   "25:00",	 "14:",
					   "14:61",	 "2026-02-30",
					   "2026-13-01", "26-12-25",
					   "14:30 PST",	 "2026-12-25 14",
					   "@",		 "soon" };
	u64 ns;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(parse_moment("--since", bad[i], NOW * NS_PER_S, &ns), STATUS_USAGE,
			     bad[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ages_count_back_from_now),
		cmocka_unit_test(dates_and_times_are_local),
		cmocka_unit_test(a_zone_decides_the_hour_and_the_day),
		cmocka_unit_test(what_is_no_time_is_refused),
	};

	setenv("TZ", ZONE, true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
