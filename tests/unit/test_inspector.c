#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "process/inspector.h"
#include "unit.h"

static bool lives_at(struct inspector *inspector, u64 time_ns)
{
	inspector_dismiss_if_idle(inspector, time_ns);
	jobs_finish(inspector->jobs);
	return inspector->pid;
}

TEST(each_child_may_idle_for_longer_up_to_48_seconds)
{
	static const u64 seconds[] = { 3, 12, 48, 48 };
	struct thread_id self = { getpid(), getpid() };
	struct inspector inspector;

	inspector_init(&inspector, -1);
	jobs_finish(inspector.jobs);
	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
		AUTO_BYTES byte_vec text = { 0 };
		u64 before_ns = monotonic_ns();

		assert_true(inspect_file(&inspector, self, "maps", &text));
		assert_true(lives_at(&inspector, before_ns + seconds[i] * NS_PER_S - 1));
		assert_false(lives_at(&inspector, monotonic_ns() + seconds[i] * NS_PER_S));
	}
	inspector_deinit(&inspector);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_child_may_idle_for_longer_up_to_48_seconds),
	};

	if (argc == 1 && !strcmp(argv[0], INSPECTOR_NAME))
		return inspector_main();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
