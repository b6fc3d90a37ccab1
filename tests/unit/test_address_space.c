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

TEST(mappings_at_ever_new_addresses_give_way_to_those_in_proc)
{
	struct mapping_report report = { .path = "//anon" };
	struct processes processes;
	struct process *self;

	processes_init(&processes, true);
	processes_exec(&processes, getpid());
	for (u64 page = 1; page <= 100000; page++) {
		report.start = 4096 * page;
		report.end = report.start + 4096;
		processes_map(&processes, getpid(), &report);
	}
	self = processes_find(&processes, getpid());
	assert_in_range(self->space->mappings.len, 1, 10000);
	assert_non_null(address_space_find(self->space, report.start));
	process_complete(self, getpid());
	assert_non_null(address_space_find(self->space, (u64)processes_map));
	processes_deinit(&processes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_address_has_the_last_mapping_of_its_own_process),
		cmocka_unit_test(mappings_at_ever_new_addresses_give_way_to_those_in_proc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
