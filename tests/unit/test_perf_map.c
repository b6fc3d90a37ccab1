/* However little room a perf map gets, it stays within that and gives the same names. */
#include "unit.h"

#include <stdio.h>
#include <sys/mman.h>

#include "runtime/perf_map/map.h"

#define FUNCTIONS 30000
#define SIZE	  16

/* Lines of many lengths, so that chunks end at every place in one. */
static void list_functions(int fd, u32 step, const char *tier)
{
	for (u32 i = 0; i < FUNCTIONS; i += step)
		dprintf(fd, "%x %x %s%0*u\n", i * SIZE, SIZE, tier, (int)(i % 37), i);
}

static void assert_names(const struct perf_map *map, u32 recompiled_step)
{
	CLEANUP(names_deinit) struct names names = { 0 };
	dated_addresses addresses = { 0 };
	struct inquiry inquiry;

	for (u64 i = 0; i <= FUNCTIONS + 1; i++)
		vec_push(&addresses, { i * SIZE + i % SIZE });
	inquiry = inquiry_begin(&addresses, &names);
	perf_map_answer(map, &inquiry);
	inquiry_end(&inquiry);
	for (u32 i = 0; i < FUNCTIONS; i++) {
		AUTO_FREE char *name = must_asprintf(
			"%s%0*u", i % recompiled_step ? "slow" : "fast", (int)(i % 37), i);

		assert_string_equal(names.frames.items[i].name, name);
	}
	assert_string_equal(names.frames.items[FUNCTIONS].name, "unended");
	assert_string_equal(names.frames.items[FUNCTIONS + 1].name, "[unknown]");
	vec_deinit(&addresses);
}

static void follow_map(size_t room, bool fits)
{
	struct map_place place = { .root_fd = -1, .folder_fd = -1, .uid = geteuid() };
	CLEANUP(perf_map_deinit) struct perf_map map = { .fd = memfd_create("map", MFD_CLOEXEC) };

	for (u32 step = 3; step > 1; step--) {
		assert_int_equal(ftruncate(map.fd, 0) | lseek(map.fd, 0, SEEK_SET), 0);
		list_functions(map.fd, 1, "slow");
		perf_map_update(&map, &place, room);
		dprintf(map.fd, "%0*d\n", (int)MIB, 0); /* longer than any line that counts */
		list_functions(map.fd, step, "fast");
		dprintf(map.fd, "%x %x unended", FUNCTIONS * SIZE, SIZE);
		perf_map_update(&map, &place, room);

		assert_true(perf_map_memory(&map) <= room);
		assert_int_equal(!map.overflow, fits);
		assert_names(&map, step);
	}
}

TEST(with_room_for_all)
{
	follow_map(64 * MIB, true);
}

TEST(with_room_for_a_part)
{
	follow_map(2 * MIB, false);
}

TEST(with_no_room)
{
	follow_map(0, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_room_for_all),
		cmocka_unit_test(with_room_for_a_part),
		cmocka_unit_test(with_no_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
