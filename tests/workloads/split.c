/*
 * split SECONDS
 *
 * Burns SECONDS of CPU time: 50% in burn_50(), 30% in burn_30() and 20% in burn_20(), all called
 * from main(). They take turns every 100 ms, so a part of the run has the same shares.
 * Gate: before the work.
 */
#include "workload.h"

#define ROUND_SECONDS 0.1

static NOINLINE void burn_50(double until)
{
	BURN(until - thread_cpu_seconds());
}

static NOINLINE void burn_30(double until)
{
	BURN(until - thread_cpu_seconds());
}

static NOINLINE void burn_20(double until)
{
	BURN(until - thread_cpu_seconds());
}

int main(int argc, char **argv)
{
	require_arguments(argc, 1, "split SECONDS");
	double seconds = parse_number(argv[1]);
	long rounds = 1 + (long)(seconds / ROUND_SECONDS);
	double length = seconds / (double)rounds;

	gate();
	/* Deadlines are absolute, so that overshoots do not add up. */
	double start = thread_cpu_seconds();

	for (long i = 0; i < rounds; i++) {
		burn_50(start + length * 0.5);
		burn_30(start + length * 0.8);
		burn_20(start + length);
		start += length;
	}
	return 0;
}
