/* A jitdump stays within its room, and so do the samples that wait for its names. */
#include "unit.h"

#include <sys/mman.h>

#include "base/io.h"
#include "base/task.h"
#include "collect/tally_counts.h"
#include "runtime/jitdump/tenancy.h"
#include "runtime/lineage.h"
#include "runtime/runtime.h"

#define PAIR(low, high) ((u64)(high) << 32 | (low))
#define ADDRESS		0x1000
#define LOADS		26

static struct jitdump *empty_dump(void)
{
	struct jitdump *dump = jitdump_create("jit-1.dump", memfd_create("dump", MFD_CLOEXEC));
	const u64 header[] = { PAIR(0x4a695444, 1), DUMP_HEADER_SIZE, 0, 0, 0 };

	dump->writer.uid = geteuid();
	dump->warned = true;
	dump_clock_init(&dump->clock, getpid());
	assert_true(write_all(dump->pinned_fd, header, sizeof(header)));
	return dump;
}

/* One address, loaded with "a" at @start_ns, with "b" 10 ns later, and so on. */
static struct jitdump *dump_of_letters(u64 start_ns)
{
	struct jitdump *dump = empty_dump();

	for (u64 i = 0; i < LOADS; i++) {
		u64 time = start_ns + (u64)dump->clock.offset_ns + 10 * i;
		const u64 load[] = {
			PAIR(CODE_LOAD, 64), time, 1, ADDRESS, ADDRESS, 1, i, 'a' + i
		};

		assert_true(write_all(dump->pinned_fd, load, sizeof(load)));
	}
	return dump;
}

static void assert_name(const struct jitdump *dump, struct period when, const char *name)
{
	CLEANUP(names_deinit) struct names names = { 0 };
	dated_addresses asked = { &(struct dated_address){ ADDRESS, when }, 1 };
	struct inquiry inquiry = inquiry_begin(&asked, &names);

	jitdump_answer(dump, &inquiry, &(bool){ false });
	inquiry_end(&inquiry);
	assert_string_equal(names.frames.items[0].name, name);
}

TEST(a_period_with_two_tenants_has_no_name)
{
	u64 now = kernel_clock_ns();
	struct jitdump *dump = dump_of_letters(now);

	jitdump_update(dump, SIZE_MAX);
	assert_name(dump, (struct period){ now - 2, now - 1 }, "[unknown]");
	assert_name(dump, (struct period){ now + 10, now + 19 }, "b");
	assert_name(dump, (struct period){ now + 10, now + 20 }, "[unknown]");
	jitdump_destroy(dump);
}

TEST(records_without_room_leave_no_stale_name)
{
	u64 now = kernel_clock_ns();
	struct jitdump *dump = dump_of_letters(now);
	size_t room = LOADS / 2 * sizeof(struct tenant);
	struct period late = { now + 1000, now + 1000 };

	jitdump_update(dump, room);
	assert_true(jitdump_memory(dump) <= room);
	assert_name(dump, (struct period){ now, now }, "a");
	assert_name(dump, late, "[unknown]");
	jitdump_update(dump, SIZE_MAX);
	assert_name(dump, late, "z");
	jitdump_destroy(dump);
}

TEST(a_dump_that_has_shrunk_names_only_what_it_still_has)
{
	u64 now = kernel_clock_ns();
	struct jitdump *dump = dump_of_letters(now);

	jitdump_update(dump, SIZE_MAX);
	assert_int_equal(ftruncate(dump->pinned_fd, DUMP_HEADER_SIZE + 64), 0);
	jitdump_update(dump, SIZE_MAX);
	assert_name(dump, (struct period){ now, now }, "a");
	assert_name(dump, (struct period){ now + 10, now + 10 }, "[unknown]");
	jitdump_destroy(dump);
}

/* Writes a record of @size: the @fixed fields, then letters, then a null. */
static void add_record(const struct jitdump *dump, const u64 *fixed, size_t fixed_size, size_t size)
{
	AUTO_FREE char *record = must_calloc(1, size);

	memset(record, 'x', size - 1);
	memcpy(record, fixed, fixed_size);
	assert_true(write_all(dump->pinned_fd, record, size));
}

/* The line of a function whose two records have these sizes; -1 if it has no name. */
static int line_with_sizes(size_t of_lines, size_t of_load)
{
	const u64 lines[] = { PAIR(CODE_DEBUG_INFO, of_lines), 0, ADDRESS, 1, ADDRESS, 7 };
	const u64 load[] = { PAIR(CODE_LOAD, of_load), 0, 1, ADDRESS, ADDRESS, 1, 0 };
	CLEANUP(names_deinit) struct names names = { 0 };
	dated_addresses asked = { &(struct dated_address){ ADDRESS, { 1, 1 } }, 1 };
	struct inquiry inquiry = inquiry_begin(&asked, &names);
	struct jitdump *dump = empty_dump();

	add_record(dump, lines, sizeof(lines), of_lines);
	add_record(dump, load, sizeof(load), of_load);
	jitdump_update(dump, SIZE_MAX);
	jitdump_answer(dump, &inquiry, &(bool){ false });
	jitdump_destroy(dump);
	return *inquiry.answers->name ? (int)inquiry.answers->line : -1;
}

TEST(names_and_lines_that_are_too_long_count_as_none)
{
	assert_int_equal(line_with_sizes(MIB, 64 * KIB), 7);
	assert_int_equal(line_with_sizes(MIB + 1, 64 * KIB), 0);
	assert_int_equal(line_with_sizes(MIB, 64 * KIB + 1), -1);
}

TEST(only_the_last_eight_dumps_are_read)
{
	struct layout layout = layout_after_exec();
	struct lineage lineage;

	for (u64 inode = 1; inode <= 9; inode++) {
		struct mapping_report report = { .inode = inode, .path = "/jit-1.dump" };

		history_add(&layout.history,
			    (struct history){ HAPPENED_JITDUMP,
					      .jitdump.file = mapped_file_create(&report) });
	}
	lineage_init(&lineage, &layout);
	assert_int_equal(lineage.dump_count, 8);
	assert_int_equal(lineage.dumps[7].inode, 2);
	lineage_deinit(&lineage);
	layout_deinit(&layout);
}

TEST(too_many_dated_samples_are_merged_and_none_is_lost)
{
	struct instance instance = { { 1, true, .references = 1 }, .has_times = true };
	const struct raw_frame frame = make_frame(FRAME_GENERATED, 17, ADDRESS);
	struct tally *tally = tally_create(0, 0);
	const u64 taken = 3UL * MAX_DATED_SAMPLES;
	struct placement placement;
	u64 kept = 0;

	tally->opened_ns -= NS_PER_S;
	tally_learn_task(tally, 11, &(struct task_identity){ 1, 1 }, "/");
	tally_learn_code(tally, frame.code, &instance.code);
	placement = tally_place_walk(tally, &(struct count_key){ { 11 } },
				     &(struct walked_stack){ &frame, 1, WALK_WHOLE });
	for (u64 i = 0; i < taken; i++) {
		placement.when.from_ns = placement.when.to_ns = tally->opened_ns + i * NS_PER_US;
		tally_add(tally, placement, (struct count){ 1, 1 });
	}
	assert_in_range(vec_last(&tally->modules).dated.len, 2, MAX_DATED_SAMPLES);
	vec_for_each(dated, &vec_last(&tally->modules).dated)
		kept += dated->count.samples;
	assert_int_equal(kept, taken);
	tally_destroy(tally);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_period_with_two_tenants_has_no_name),
		cmocka_unit_test(records_without_room_leave_no_stale_name),
		cmocka_unit_test(a_dump_that_has_shrunk_names_only_what_it_still_has),
		cmocka_unit_test(names_and_lines_that_are_too_long_count_as_none),
		cmocka_unit_test(only_the_last_eight_dumps_are_read),
		cmocka_unit_test(too_many_dated_samples_are_merged_and_none_is_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
