/*
 * bursts COUNT PERIOD LENGTH
 *
 * Keeps one CPU busy, in steady_work(), but for the middle LENGTH seconds of each PERIOD in
 * burst_work(). Prints the Unix times at which each burst began and ended.
 */
#include "workload.h"

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static NOINLINE void steady_work(double until)
{
	while (now() < until)
		SPIN(SPINS_PER_CLOCK_READ);
}

static NOINLINE void burst_work(double until)
{
	double start = now();

	while (now() < until)
		SPIN(SPINS_PER_CLOCK_READ);
	printf("%.6f %.6f\n", start, now());
}

int main(int argc, char **argv)
{
	double period, length, start;

	require_arguments(argc, 3, "bursts COUNT PERIOD LENGTH");
	period = parse_number(argv[2]);
	length = parse_number(argv[3]);
	gate();
	start = now();
	for (int i = 0; i < parse_number(argv[1]); i++) {
		steady_work(start + (i + 0.5) * period - length / 2);
		burst_work(start + (i + 0.5) * period + length / 2);
		steady_work(start + (i + 1) * period);
	}
	return 0;
}
