/* The real unwinder and worker, on this very program. The test plays the kernel's part. */
#include <fcntl.h>

#include "pinned_binary.h"
#include "unit.h"
#include "unwind/unwinder.h"
#include "worker/serve.h"

#define LOADED_AT (1024 * MIB)

struct kernel {
	struct unwinder *unwinder;
	VEC(struct unwind_row) rows;
	u32 tables;
};

static void take_table(void *context, struct binary *binary, bool replaces_table)
{
	struct kernel *kernel = context;
	unwind_rows rows;

	assert_int_equal(replaces_table, kernel->tables++ > 0);
	assert_true(unwinder_get_table(kernel->unwinder, binary, &rows));
	kernel->rows.len = 0;
	vec_append(&kernel->rows, rows.items, rows.len);
	unwinder_drop_copy(kernel->unwinder, binary);
}

static struct unwind_rule find_in_kernel(void *context, struct binary *binary, u64 offset)
{
	const struct kernel *kernel = context;

	(void)binary;
	return unwind_rows_find((unwind_rows){ kernel->rows.items, kernel->rows.len }, offset);
}

/* Its offset, or 0. */
static u64 last_pending(const struct kernel *kernel)
{
	u64 offset = 0;

	vec_for_each(row, &kernel->rows)
		if (rule_is(row->rule, RULE_PENDING))
			offset = row->offset;
	return offset;
}

static void spoil_file(const void *search, struct source *source)
{
	(void)search;
	close(source->fds[FILE_MAIN]);
	source->fds[FILE_MAIN] = open("/dev/null", O_RDONLY);
}

static void stop_waiting(struct deferred_walk *walk)
{
	walk->done = NULL;
}

/* A walk whose leaf is at that offset. Returns how many frames it got. */
static size_t walk_from(struct unwinder *unwinder, struct binary *binary, u64 offset)
{
	struct deferred_walk walk = { .done = stop_waiting };
	struct handover handover = { .stop.max_depth = 1 };
	size_t frames;

	register_set(&handover.start, REGISTER_IP, LOADED_AT + offset);
	replay_init(&walk.replay, &handover, NULL, 0);
	replay_begin_again(&walk.replay);
	vec_push(&walk.replay.ranges,
		 { LOADED_AT, 2 * LOADED_AT, make_frame(FRAME_FILE, 1, 0), binary });
	unwinder_submit(unwinder, &walk);
	jobs_finish(unwinder_jobs(unwinder));
	assert_null(walk.done);
	frames = walk.replay.frames.len;
	replay_deinit(&walk.replay);
	return frames;
}

TEST(without_a_thorough_table_the_kernel_gets_the_first_again_with_nothing_pending)
{
	struct fetcher fetcher = { .totals = &(struct fetcher_totals){ 0 } };
	struct kernel kernel = { unwinder_create(
		(struct unwinder_settings){ &fetcher, true, false, MIB, spoil_file }, -1) };
	struct binaries binaries;
	struct code_pool pool;
	struct binary *self;
	size_t rows;

	code_pool_init(&pool);
	binaries_init(&binaries, &pool);
	self = pin_binary(&binaries, "/proc/self/exe");
	unwinder_watch(kernel.unwinder, take_table, find_in_kernel, &kernel);
	unwinder_get_table(kernel.unwinder, self, &(unwind_rows){ 0 });
	jobs_finish(unwinder_jobs(kernel.unwinder));
	rows = kernel.rows.len;
	assert_int_not_equal(last_pending(&kernel), 0);

	assert_int_equal(walk_from(kernel.unwinder, self, last_pending(&kernel)), 1);
	assert_int_equal(kernel.tables, 2);
	assert_int_equal(kernel.rows.len, rows);
	assert_int_equal(last_pending(&kernel), 0);
	assert_int_equal(unwinder_memory(kernel.unwinder), 0);

	unwinder_destroy(kernel.unwinder);
	worker_stop(&fetcher.worker);
	binaries_deinit(&binaries);
	code_pool_deinit(&pool);
	vec_deinit(&kernel.rows);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			without_a_thorough_table_the_kernel_gets_the_first_again_with_nothing_pending),
	};

	if (argc == 1 && !strcmp(argv[0], WORKER_NAME))
		return worker_main();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
