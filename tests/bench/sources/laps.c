/*
 * laps
 *
 * Keeps every CPU busy below 30 different functions. There the main thread runs laps, each a fixed
 * piece of work of about 1 ms. For each byte on stdin it prints the seconds that each of the next
 * 100 laps took, on one line. A lap in which another task had the CPU does not count.
 */
#include "../../workloads/workload.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#define STEPS_PER_LAP 800000
#define LAPS_PER_LINE 100

/* Each step waits for the last, so the pace depends little on what shares the core. */
static NOINLINE void level_1(void)
{
	/* The call also makes gcc give this function a frame. */
	volatile unsigned long seed = getpid();
	unsigned long value = seed;

	for (long i = 0; i < STEPS_PER_LAP; i++)
		value = value * value + 1;
	seed = value;
}

#define LEVEL(this, next)                       \
	static NOINLINE void level_##this(void) \
	{                                       \
		level_##next();                 \
	}

/* clang-format off */
LEVEL(2, 1)   LEVEL(3, 2)   LEVEL(4, 3)   LEVEL(5, 4)   LEVEL(6, 5)   LEVEL(7, 6)
LEVEL(8, 7)   LEVEL(9, 8)   LEVEL(10, 9)  LEVEL(11, 10) LEVEL(12, 11) LEVEL(13, 12)
LEVEL(14, 13) LEVEL(15, 14) LEVEL(16, 15) LEVEL(17, 16) LEVEL(18, 17) LEVEL(19, 18)
LEVEL(20, 19) LEVEL(21, 20) LEVEL(22, 21) LEVEL(23, 22) LEVEL(24, 23) LEVEL(25, 24)
LEVEL(26, 25) LEVEL(27, 26) LEVEL(28, 27) LEVEL(29, 28) LEVEL(30, 29)

static void *keep_busy(void *unused)
/* clang-format on */
{
	for (;;)
		level_30();
	return unused;
}

/* A thread inherits its CPU. The caller is left on the last one, which it has to itself. */
static void occupy_cpus(void)
{
	cpu_set_t left, one;

	if (sched_getaffinity(0, sizeof(left), &left))
		err(1, "sched_getaffinity");
	for (int cpu = 0; CPU_COUNT(&left); cpu++) {
		pthread_t thread;
		int error;

		if (!CPU_ISSET(cpu, &left))
			continue;
		CPU_CLR(cpu, &left);
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (sched_setaffinity(0, sizeof(one), &one))
			err(1, "sched_setaffinity");
		error = CPU_COUNT(&left) ? pthread_create(&thread, NULL, keep_busy, NULL) : 0;
		if (error)
			errx(1, "pthread_create: %s", strerror(error));
	}
}

static double wall_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static long preemptions(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

static double undisturbed_lap(void)
{
	for (;;) {
		long before = preemptions();
		double began = wall_seconds(), seconds;

		level_30();
		seconds = wall_seconds() - began;
		if (preemptions() == before)
			return seconds;
	}
}

int main(void)
{
	occupy_cpus();
	while (getchar() != EOF) {
		for (int lap = 0; lap < LAPS_PER_LINE; lap++)
			printf("%.9f ", undisturbed_lap());
		putchar('\n');
		fflush(stdout);
	}
	return 0;
}
