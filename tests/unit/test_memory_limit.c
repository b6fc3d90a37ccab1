/* Made trees of cgroups, in the arrangements that one machine cannot have all at once. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/memory_budget.h"
#include "new_folder.h"
#include "unit.h"

#define V1_UNLIMITED "9223372036854771712\n"
#define BOTH_MOUNTS                                    \
	"cgroup cpu cgroup rw,cpu,cpuacct 0 0\n"       \
	"cgroup2 v2 cgroup2 rw,memory_recursiveprot\n" \
	"cgroup v1 cgroup rw,blkio,memory 0 0\n"

#define AUTO_LIMIT CLEANUP(memory_limit_deinit)

static void put(const char *path, const char *text)
{
	FILE *file;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *folder = must_asprintf("%.*s", (int)(slash - path), path);

		mkdir(folder, 0700);
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static struct memory_limit limit_of(const char *cgroups)
{
	struct memory_limit limit;

	put("cgroup", cgroups);
	put("mounts", BOTH_MOUNTS);
	memory_limit_init_from(&limit, "cgroup", "mounts");
	return limit;
}

static void assert_limit(const char *cgroups, u64 bytes)
{
	AUTO_LIMIT struct memory_limit limit = limit_of(cgroups);

	assert_int_equal(limit.bytes, bytes);
}

TEST(the_tightest_of_the_cgroup_and_its_ancestors_counts)
{
	put("v2/a/memory.max", "90000000\n");
	put("v2/a/b/memory.max", "max\n");
	put("v2/a/b/c/memory.max", "100000000\n");
	put("v2/a/b/c/below/memory.max", "4096\n");
	assert_limit("0::/a/b/c\n", 90000000);
	put("v2/a/b/memory.high", "80000000\n");
	assert_limit("0::/a/b/c\n", 80000000);
	assert_limit("0::/\n", 0);
}

TEST(v1_counts_where_it_has_the_controller)
{
	put("v1/memory.limit_in_bytes", V1_UNLIMITED);
	put("v1/a:b/memory.limit_in_bytes", "70000000\n");
	put("v2/a/memory.max", "90000000\n");
	assert_limit("5:cpu,cpuacct:/a\n4:blkio,memory:/a:b\n0::/a\n", 70000000);
	assert_limit("4:blkio,memory:/\n0::/a\n", 0);
	assert_limit("4:name=memory:/a:b\n0::/a\n", 90000000);
}

TEST(a_container_may_see_only_its_own_part_of_the_tree)
{
	put("v1/memory.limit_in_bytes", "70000000\n");
	put("v1/inner/memory.limit_in_bytes", "60000000\n");
	assert_limit("4:memory:/docker/1f\n", 70000000);
	assert_limit("4:memory:/docker/1f/inner\n", 60000000);
}

TEST(room_is_what_neither_a_process_nor_the_reserve_holds)
{
	CLEANUP(memory_budget_deinit) struct memory_budget budget = { .shares.reserve = 200 };

	put("v2/a/memory.max", "1000000000\n");
	put("v2/a/memory.stat",
	    "inactive_anon 1\nanon_thp 2\nanon 300000000\nfile 6000\nshmem 40\n");
	budget.limit = limit_of("0::/a\n");
	budget.in_kernel = 5;
	assert_int_equal(memory_budget_room(&budget, 0), 1000000000 - 300000000 - 40 - 200 - 5);
	put("v2/a/memory.stat", "anon 999999900\n");
	assert_int_equal(memory_budget_room(&budget, 0), 0);
}

TEST(our_own_memory_counts_before_the_cgroup_shows_it)
{
	CLEANUP(memory_budget_deinit) struct memory_budget budget = { 0 };
	AUTO_FREE char *used = must_calloc(16, MIB);

	explicit_bzero(used, 16 * MIB);
	put("v2/a/memory.max", "1000000000\n");
	put("v2/a/memory.stat", "anon 0\n");
	budget.limit = limit_of("0::/a\n");
	assert_in_range(memory_budget_room(&budget, 0), 1, 1000000000 - 16 * MIB);
}

TEST(kills_are_found_without_a_controller_in_our_own_cgroup)
{
	AUTO_LIMIT struct memory_limit limit = { 0 };

	put("v2/a/memory.max", "10000\n");
	put("v2/a/memory.events", "max 9\noom 7\noom_kill 3\noom_group_kill 1\n");
	put("v2/a/b/cgroup.procs", "");
	limit = limit_of("0::/a/b\n");
	assert_int_equal(memory_limit_kills(&limit), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_NEW_FOLDER(the_tightest_of_the_cgroup_and_its_ancestors_counts),
		IN_NEW_FOLDER(v1_counts_where_it_has_the_controller),
		IN_NEW_FOLDER(a_container_may_see_only_its_own_part_of_the_tree),
		IN_NEW_FOLDER(room_is_what_neither_a_process_nor_the_reserve_holds),
		IN_NEW_FOLDER(our_own_memory_counts_before_the_cgroup_shows_it),
		IN_NEW_FOLDER(kills_are_found_without_a_controller_in_our_own_cgroup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
