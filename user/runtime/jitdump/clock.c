#include "runtime/jitdump/clock.h"

#include <unistd.h>

#include "base/task.h"
#include "cycle_counter.h"

/* The rate of the cycle counter is measured over at least so long. */
#define CALIBRATION_NS (20 * NS_PER_MS)
#define READINGS       4

/* Of a few, the one that was least disturbed. */
static struct clock_reading read_clocks(void)
{
	struct clock_reading best = { 0 };
	u64 shortest = UINT64_MAX;
	s64 offset_ns = 0;

	task_clock_offset(getpid(), &offset_ns);
	for (int i = 0; i < READINGS; i++) {
		u64 before = read_cycle_counter(), ns = monotonic_ns() - (u64)offset_ns;
		u64 took = read_cycle_counter() - before;

		if (took < shortest)
			best = (struct clock_reading){ before + took / 2, ns };
		shortest = MIN(shortest, took);
	}
	return best;
}

void dump_clock_init(struct dump_clock *clock, u32 pid)
{
	*clock = (struct dump_clock){ .first = read_clocks() };
	/* One that has gone was most likely in ours. */
	if (!task_clock_offset(pid, &clock->offset_ns))
		task_clock_offset(getpid(), &clock->offset_ns);
}

void dump_clock_update(struct dump_clock *clock, u64 started_unix_ns, bool counts_cycles)
{
	u64 age_ns = realtime_ns() - MIN(started_unix_ns, realtime_ns());

	clock->latest = read_clocks();
	if (counts_cycles && clock->latest.ns < clock->first.ns + CALIBRATION_NS) {
		usleep(CALIBRATION_NS / NS_PER_US);
		clock->latest = read_clocks();
	}
	age_ns += age_ns / 64 + NS_PER_S;
	clock->life.from_ns = age_ns < clock->latest.ns ? clock->latest.ns - age_ns : NS_PER_S;
	clock->life.to_ns = clock->latest.ns + NS_PER_S;
}

/* Backwards from the latest reading, which is the nearer one to the records that are new. */
static u64 ns_of_cycles(const struct dump_clock *clock, u64 cycles)
{
	double ns_per_cycle = (double)(clock->latest.ns - clock->first.ns) /
			      (double)(clock->latest.cycles - clock->first.cycles);
	double ns = (double)clock->latest.ns -
		    (double)(s64)(clock->latest.cycles - cycles) * ns_per_cycle;

	return ns > 0 && ns < (double)INT64_MAX ? (u64)ns : UNDATED;
}

u64 dump_clock_convert(const struct dump_clock *clock, u64 time, bool counts_cycles)
{
	u64 ns = counts_cycles ? ns_of_cycles(clock, time) : time - (u64)clock->offset_ns;

	return ns >= clock->life.from_ns && ns <= clock->life.to_ns ? ns : UNDATED;
}
