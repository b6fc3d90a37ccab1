/*
 * vdso_calls SECONDS
 *
 * Spends SECONDS of CPU time calling clock_getres(), which the vDSO answers in a function that
 * it exports. Gate: before the work.
 */
#include "workload.h"

#define CALLS_PER_CLOCK_READ 100000

int main(int argc, char **argv)
{
	require_arguments(argc, 1, "vdso_calls SECONDS");
	gate();
	double until = thread_cpu_seconds() + parse_number(argv[1]);

	while (thread_cpu_seconds() < until) {
		struct timespec resolution;

		for (int i = 0; i < CALLS_PER_CLOCK_READ; i++)
			clock_getres(CLOCK_MONOTONIC, &resolution);
	}
	return 0;
}
