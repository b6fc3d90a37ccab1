/* The budget of docs/scale.md, with the sizes of the maps' entries taken from the BPF object. */
#include "unit.h"

#include "capture/bpf/programs.h"

#define MANY_CPUS 4096
#define PAGE	  4096
/* The most that a kernel adds to each entry of a hash map: its header, and a bucket. */
#define HASH_OVERHEAD (48 + 16)

static struct sizing sizing_within(u64 limit, enum trigger_kind kind, u32 frequency, u32 cpus)
{
	struct memory_shares shares = share_out_memory(limit);
	struct sampling_settings sampling = { { &(struct trigger){ kind }, 1 }, frequency };

	return choose_sizing(&sampling, cpus, &shares);
}

static struct sizing sizing_for(enum trigger_kind kind, u32 frequency, u32 cpus)
{
	return sizing_within(UINT64_MAX, kind, frequency, cpus);
}

static u64 hash_size(const struct bpf_map *map, u64 entries)
{
	return entries * (HASH_OVERHEAD + ROUND_UP(bpf_map__key_size(map), 8) +
			  ROUND_UP(bpf_map__value_size(map), 8));
}

/* These two with every map full. */
static u64 growing_maps(const struct profile_bpf *bpf, struct sizing sizing, u64 cpus)
{
	return 2 * hash_size(bpf->maps.counts_0, sizing.counts + cpus) +
	       ((u64)bpf_map__value_size(bpf->maps.seen) << sizing.seen_bits) +
	       hash_size(bpf->maps.threads, sizing.threads);
}

static u64 kernel_memory(const struct profile_bpf *bpf, struct sizing sizing, u64 cpus)
{
	u64 workspace = bpf_map__value_size(bpf->maps.workspaces) + sizeof(struct workspace_status);

	return cpus * (PAGE + sizing.buffer_size + sizing.workspaces_per_cpu * workspace) +
	       growing_maps(bpf, sizing, cpus) +
	       hash_size(bpf->maps.processes, bpf_map__max_entries(bpf->maps.processes)) +
	       hash_size(bpf->maps.files, MAX_KNOWN_FILES);
}

static void check_budget(enum trigger_kind kind, u32 frequency, u64 per_cpu)
{
	struct profile_bpf *bpf = profile_bpf__open();

	assert_non_null(bpf);
	for (u32 cpus = 1; cpus <= MANY_CPUS; cpus++)
		assert_in_range(kernel_memory(bpf, sizing_for(kind, frequency, cpus), cpus), 1,
				MAX(cpus, 256) * per_cpu);
	profile_bpf__destroy(bpf);
}

TEST(the_clock_keeps_to_its_budget)
{
	check_budget(TRIGGER_CLOCK, DEFAULT_FREQUENCY, 544 * KIB);
	check_budget(TRIGGER_CLOCK, 9999, 544 * KIB);
}

TEST(events_and_waits_keep_to_their_budget)
{
	check_budget(TRIGGER_SOFTWARE, DEFAULT_FREQUENCY, 768 * KIB);
	check_budget(TRIGGER_OFF_CPU, DEFAULT_FREQUENCY, 768 * KIB);
}

TEST(a_memory_limit_bounds_the_maps_and_buffers_of_a_large_machine)
{
	struct profile_bpf *bpf = profile_bpf__open();

	assert_non_null(bpf);
	for (u64 limit = 64 * MIB; limit <= 2048 * MIB; limit += 8 * MIB) {
		for (u32 cpus = 1; cpus <= 1024; cpus++) {
			struct sizing sizing = sizing_within(limit, TRIGGER_OFF_CPU, 1, cpus);

			assert_in_range(growing_maps(bpf, sizing, cpus), 1, limit / 8);
			assert_in_range(sizing.buffer_size, 256 * KIB,
					MAX(limit / 4 / cpus, 256 * KIB));
		}
	}
	profile_bpf__destroy(bpf);
}

TEST(small_machines_get_the_smallest_maps)
{
	struct sizing one = sizing_for(TRIGGER_CLOCK, DEFAULT_FREQUENCY, 1);
	struct sizing sixteen = sizing_for(TRIGGER_CLOCK, DEFAULT_FREQUENCY, 16);

	assert_int_equal(sixteen.counts, one.counts);
	assert_int_equal(sixteen.seen_bits, one.seen_bits);
	assert_int_equal(sixteen.threads, one.threads);
}

TEST(a_second_of_distinct_samples_fills_under_half_a_table_up_to_1024_cpus)
{
	for (u32 cpus = 1; cpus <= 1024; cpus++)
		assert_true(sizing_for(TRIGGER_CLOCK, DEFAULT_FREQUENCY, cpus).counts >
			    2 * cpus * DEFAULT_FREQUENCY);
}

TEST(the_maps_of_256_cpus_hold_100000_threads)
{
	struct sizing sizing = sizing_for(TRIGGER_CLOCK, DEFAULT_FREQUENCY, 256);

	assert_true(sizing.threads >= 100000);
	assert_true(1U << sizing.seen_bits >= 10 * 100000);
}

TEST(a_chosen_table_size_is_kept)
{
	struct sampling_settings sampling = { .frequency = 1, .stack_storage = 100 };
	struct memory_shares shares = share_out_memory(64 * MIB);

	assert_int_equal(choose_sizing(&sampling, 256, &shares).counts, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_clock_keeps_to_its_budget),
		cmocka_unit_test(events_and_waits_keep_to_their_budget),
		cmocka_unit_test(a_memory_limit_bounds_the_maps_and_buffers_of_a_large_machine),
		cmocka_unit_test(small_machines_get_the_smallest_maps),
		cmocka_unit_test(
			a_second_of_distinct_samples_fills_under_half_a_table_up_to_1024_cpus),
		cmocka_unit_test(the_maps_of_256_cpus_hold_100000_threads),
		cmocka_unit_test(a_chosen_table_size_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
