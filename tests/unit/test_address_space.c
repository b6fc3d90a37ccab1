/* Random mappings and forks, against a model that keeps an entry for each address. */
#include "unit.h"

#include "process/processes.h"

#define ADDRESSES 64
#define PROCESSES 4

struct modelled_process {
	struct address_space *space;
	struct {
		bool mapped;
		u64 inode, offset;
	} at[ADDRESSES];
};

static void map_at_random(struct modelled_process *process, u64 *seed)
{
	struct mapping_report report = { .start = random_below(seed, ADDRESSES), .path = "/file" };

	report.end = report.start + random_below(seed, 12);
	report.end = MIN(report.end, ADDRESSES);
	report.offset = random_below(seed, 1000);
	report.inode = random_below(seed, 5);
	report.shared = !random_below(seed, 5);
	address_space_map(&process->space, &report);
	for (u64 address = report.start; address < report.end; address++) {
		process->at[address].mapped = true;
		process->at[address].inode = report.shared ? 0 : report.inode;
		process->at[address].offset = report.offset + address - report.start;
	}
}

static void assert_as_modelled(const struct modelled_process *process)
{
	for (u64 address = 0; address < ADDRESSES; address++) {
		const struct mapping *found = address_space_find(process->space, address);

		assert_int_equal(found != NULL, process->at[address].mapped);
		if (!found)
			continue;
		assert_int_equal(found->file ? found->file->inode : 0, process->at[address].inode);
		assert_int_equal(found->offset + address - found->start,
				 process->at[address].offset);
	}
}

TEST(each_address_has_the_last_mapping_of_its_own_process)
{
	struct modelled_process processes[PROCESSES];
	u64 seed = 1;

	for (int i = 0; i < PROCESSES; i++)
		processes[i] = (struct modelled_process){ address_space_create() };
	for (int step = 0; step < 5000; step++) {
		struct modelled_process *process = &processes[random_below(&seed, PROCESSES)];
		struct modelled_process next = processes[random_below(&seed, PROCESSES)];
		u32 action = random_below(&seed, 20);

		if (action > 2) {
			map_at_random(process, &seed);
		} else {
			if (action)
				address_space_share(next.space);
			else
				next = (struct modelled_process){ address_space_create() };
			address_space_put(process->space);
			*process = next;
		}
		for (int i = 0; i < PROCESSES; i++)
			assert_as_modelled(&processes[i]);
	}
	for (int i = 0; i < PROCESSES; i++)
		address_space_put(processes[i].space);
}

static void map_file(struct address_space **space, u64 start, u64 end, u64 inode)
{
	address_space_map(space,
			  &(struct mapping_report){ start, end, start, inode, .path = "/file" });
}

static void assert_mapped(const struct layout *layout, u64 start, u64 end, u64 inode)
{
	struct mapping mapping;

	assert_int_equal(layout_find(layout, start, &mapping), LAYOUT_MAPPED);
	assert_int_equal(mapping.start, start);
	assert_int_equal(mapping.end, end);
	assert_int_equal(mapping.offset, start);
	assert_int_equal(mapping.file->inode, inode);
}

static enum layout_answer answer_at(const struct layout *layout, u64 address)
{
	return layout_find(layout, address, &(struct mapping){ 0 });
}

TEST(proc_is_believed_only_where_nothing_was_mapped_since_the_sample)
{
	struct layout process = layout_from_now(NULL), sample;
	struct address_space *proc = address_space_create();

	map_file(&process.recorded, 10, 20, 1);
	sample = layout_copy(&process);
	map_file(&process.recorded, 10, 20, 2);
	map_file(&process.recorded, 40, 50, 3);
	assert_int_equal(answer_at(&sample, 30), LAYOUT_UNKNOWN);

	map_file(&proc, 10, 20, 2);
	map_file(&proc, 30, 60, 3);
	origin_settle(process.origin, proc, process.recorded);
	assert_mapped(&sample, 10, 20, 1);
	assert_mapped(&sample, 30, 40, 3);
	assert_int_equal(answer_at(&sample, 45), LAYOUT_UNKNOWN);
	assert_mapped(&sample, 50, 60, 3);
	assert_int_equal(answer_at(&sample, 60), LAYOUT_UNMAPPED);
	assert_mapped(&process, 40, 50, 3);
	layout_deinit(&sample);
	layout_deinit(&process);
}

static const struct layout *layout_at(struct processes *processes, u64 time_ns)
{
	processes->now_ns = time_ns;
	return &processes_add(processes, 1)->layout;
}

TEST(what_was_recorded_before_a_gap_is_only_a_guess)
{
	struct processes processes;

	processes_init(&processes, true, NULL);
	processes_exec(&processes, 1);
	processes_map(&processes, 1, &(struct mapping_report){ 10, 20, 10, 7, .path = "/file" });
	assert_mapped(layout_at(&processes, 100), 10, 20, 7);
	processes_note_gap(&processes, 200);
	assert_int_equal(answer_at(layout_at(&processes, 150), 10), LAYOUT_UNKNOWN);
	processes_map(&processes, 1, &(struct mapping_report){ 20, 30, 20, 8, .path = "/file" });
	for (u64 address = 10; address < 30; address += 10) {
		assert_int_equal(answer_at(layout_at(&processes, 200), address), LAYOUT_UNKNOWN);
		assert_non_null(layout_guess(layout_at(&processes, 200), address));
	}
	processes_map(&processes, 1, &(struct mapping_report){ 30, 40, 30, 9, .path = "/file" });
	assert_mapped(layout_at(&processes, 300), 30, 40, 9);
	processes_deinit(&processes);
}

TEST(a_search_adds_only_copies_and_only_until_the_next_record)
{
	const struct mapping_report anonymous = { 10, 20, .path = "//anon" };
	struct address_space *proc = address_space_create();
	struct processes processes;
	struct layout sample;
	const u32 pid = getpid();

	processes_init(&processes, true, NULL);
	processes_exec(&processes, pid);
	processes_map(&processes, pid, &(struct mapping_report){ 10, 40, 10, 7, .path = "/file" });
	processes_map(&processes, pid, &anonymous);
	sample = layout_copy(&processes_find(&processes, pid)->layout);
	assert_mapped(&sample, 20, 40, 7);
	assert_null(layout_guess(&sample, 10)->file);

	address_space_map(
		&proc, &(struct mapping_report){ 10, 20, 10, 7, .path = "/file", .is_copy = true });
	map_file(&proc, 20, 50, 8);
	origin_settle(sample.search, proc, sample.recorded);
	assert_mapped(&sample, 10, 20, 7);
	assert_mapped(&sample, 20, 40, 7);
	assert_int_equal(answer_at(&sample, 45), LAYOUT_UNMAPPED);

	processes_map(&processes, pid, &anonymous);
	assert_null(layout_guess(&processes_find(&processes, pid)->layout, 10)->file);
	assert_mapped(&sample, 10, 20, 7);
	layout_deinit(&sample);
	processes_deinit(&processes);
}

TEST(mappings_at_ever_new_addresses_give_way_to_those_in_proc)
{
	struct mapping_report report = { .path = "//anon" };
	struct processes processes;
	const struct layout *layout;

	processes_init(&processes, true, NULL);
	processes_exec(&processes, 1);
	for (u64 page = 1; page <= 100000; page++) {
		report.start = 4096 * page;
		report.end = report.start + 4096;
		processes_map(&processes, 1, &report);
	}
	layout = layout_at(&processes, 0);
	assert_in_range(layout->recorded->mappings.len + layout->origin->space->mappings.len, 1,
			10000);
	assert_int_equal(answer_at(layout, report.start), LAYOUT_MAPPED);
	assert_int_equal(layout->origin->state, ORIGIN_UNREAD);
	processes_deinit(&processes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_address_has_the_last_mapping_of_its_own_process),
		cmocka_unit_test(proc_is_believed_only_where_nothing_was_mapped_since_the_sample),
		cmocka_unit_test(what_was_recorded_before_a_gap_is_only_a_guess),
		cmocka_unit_test(a_search_adds_only_copies_and_only_until_the_next_record),
		cmocka_unit_test(mappings_at_ever_new_addresses_give_way_to_those_in_proc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
