/*
 * Records numbered by their time go to random small rings, and must come out as 1, 2, 3... Where
 * one did not fit, a gap must be told before any later record.
 */
#include "unit.h"

#include "capture/ring.h"

#define RINGS	  7
#define RING_SIZE 256
#define RECORDS	  20000

struct machine {
	struct perf_event_mmap_page controls[RINGS];
	u8 data[RINGS][RING_SIZE];
	struct ring rings[RINGS];
	struct ring_merge merge;
	u64 written, handled;
	u32 cpu_at[RECORDS + 1];
	u64 refused_after[RINGS]; /* the last record before one that did not fit, until the gap */
	u64 gaps;
};

static struct machine *machine_create(void)
{
	struct machine *machine = must_calloc(1, sizeof(*machine));

	for (u32 cpu = 0; cpu < RINGS; cpu++)
		machine->rings[cpu] = (struct ring){ &machine->controls[cpu], machine->data[cpu],
						     RING_SIZE, cpu };
	return machine;
}

static void machine_destroy(struct machine *machine)
{
	ring_merge_deinit(&machine->merge);
	free(machine);
}

static bool write_bytes(struct machine *machine, u32 cpu, const void *bytes, size_t size)
{
	struct perf_event_mmap_page *control = &machine->controls[cpu];

	if (control->data_head + size - control->data_tail > RING_SIZE)
		return false;
	for (size_t i = 0; i < size; i++)
		memcpy(&machine->data[cpu][control->data_head++ % RING_SIZE], (const u8 *)bytes + i,
		       1);
	return true;
}

/* A sample has its time first, any other record last. Each also says its time in its body. */
static void write_record(struct machine *machine, u32 cpu, bool is_sample)
{
	const u64 time = machine->written + 1;
	const struct {
		struct perf_event_header header;
		u64 time;
		u32 size;
		struct task_record task;
	} sample = { { PERF_RECORD_SAMPLE, 0, sizeof(sample) },
		     time,
		     sizeof(struct task_record),
		     { RECORD_FORK, .parent = time } };
	const struct {
		struct perf_event_header header;
		u64 id, lost, time;
	} other = { { PERF_RECORD_LOST, 0, sizeof(other) }, 0, ~time, time };

	if (is_sample ? write_bytes(machine, cpu, &sample, sizeof(sample))
		      : write_bytes(machine, cpu, &other, sizeof(other)))
		machine->cpu_at[++machine->written] = cpu;
	else if (!machine->refused_after[cpu])
		machine->refused_after[cpu] = machine->written;
}

/* With a name of @length, and @stale words after the time. */
static void write_kernel_symbol(struct machine *machine, u32 cpu, size_t length, size_t stale,
				u64 stale_word)
{
	const u64 time = ++machine->written;
	const size_t time_at = 3 + length / 8 + 1, size = 8 * (time_at + 1 + stale);
	const struct perf_event_header header = { PERF_RECORD_KSYMBOL, 0, size };
	u64 words[16] = { [1] = time };

	memcpy(words, &header, sizeof(header));
	memset(&words[3], 'x', length);
	for (size_t i = 0; i <= stale; i++)
		words[time_at + i] = i ? stale_word : time;
	assert_true(write_bytes(machine, cpu, words, size));
	machine->cpu_at[time] = cpu;
}

static u64 time_in_body(const struct record *record)
{
	if (record->type == RECORD_KERNEL_CODE)
		return record->code.start;
	return record->type == RECORD_FORK ? record->parent : ~record->lost_records;
}

static void expect_next(void *context, const struct record *record)
{
	struct machine *machine = context;
	u64 time;

	if (record->type == RECORD_GAP) {
		machine->refused_after[record->cpu] = 0;
		machine->gaps++;
		return;
	}
	time = ++machine->handled;
	for (u32 cpu = 0; cpu < RINGS; cpu++)
		assert_true(!machine->refused_after[cpu] || time <= machine->refused_after[cpu]);
	assert_int_equal(record->time_ns, time);
	assert_int_equal(record->cpu, machine->cpu_at[time]);
	assert_int_equal(time_in_body(record), time);
}

static void read_until(struct machine *machine, u64 until)
{
	for (u32 cpu = 0; cpu < RINGS; cpu++)
		ring_merge_add(&machine->merge, &machine->rings[cpu]);
	ring_merge_run(&machine->merge, (struct merge_round){ until, machine->written },
		       expect_next, machine);
	assert_int_equal(machine->handled, until);
}

TEST(records_come_in_time_order_and_only_when_due)
{
	struct machine *machine = machine_create();
	u64 seed = 1;

	while (machine->written < RECORDS) {
		u32 cpu = random_below(&seed, RINGS), due = machine->written - machine->handled;

		write_record(machine, cpu, random_below(&seed, 2));
		if (!random_below(&seed, 16))
			read_until(machine, machine->handled + random_below(&seed, due + 1));
	}
	read_until(machine, RECORDS);
	assert_true(machine->gaps > 0);
	for (u32 cpu = 0; cpu < RINGS; cpu++)
		assert_int_equal(machine->controls[cpu].data_tail,
				 machine->controls[cpu].data_head);
	machine_destroy(machine);
}

TEST(a_ring_recovers_from_a_record_of_impossible_size)
{
	struct machine *machine = machine_create();

	for (u16 size = 0; size <= RING_SIZE; size += RING_SIZE) {
		const struct perf_event_header header = { PERF_RECORD_SAMPLE, 0, size };

		write_bytes(machine, 0, &header, sizeof(header));
		read_until(machine, machine->written);
		write_record(machine, 0, true);
		read_until(machine, machine->written);
	}
	assert_int_equal(machine->handled, 2);
	machine_destroy(machine);
}

TEST(stale_bytes_after_a_kernel_symbol_are_not_its_time)
{
	struct machine *machine = machine_create();

	for (size_t length = 0; length <= 17; length++)
		for (size_t stale = 0; stale < 5; stale++) {
			write_record(machine, 0, true);
			write_kernel_symbol(machine, 1, length, stale, stale % 2 ? 0 : UINT64_MAX);
			write_record(machine, 0, true);
			write_record(machine, 1, true);
			read_until(machine, machine->written);
		}
	machine_destroy(machine);
}

TEST(a_time_that_cannot_be_holds_nothing_up)
{
	struct machine *machine = machine_create();

	write_record(machine, 0, true);
	memset(&machine->data[0][sizeof(struct perf_event_header)], 0xff, sizeof(u64));
	write_record(machine, 0, true);
	read_until(machine, 1);
	read_until(machine, 2);
	machine_destroy(machine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_in_time_order_and_only_when_due),
		cmocka_unit_test(a_ring_recovers_from_a_record_of_impossible_size),
		cmocka_unit_test(stale_bytes_after_a_kernel_symbol_are_not_its_time),
		cmocka_unit_test(a_time_that_cannot_be_holds_nothing_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
