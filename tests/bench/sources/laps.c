/*
 * laps
 *
 * Keeps every CPU busy below 30 different functions. There a thread does nothing but read the time
 * stamp counter, so a jump in it is time that was taken from the thread. Unlike the pace of some
 * work, that does not depend on what shares the core.
 *
 * For each byte on stdin the main thread prints, on one line, the share that it lost of each of the
 * next 100 laps of about 1 ms. A lap in which another task had the CPU does not count.
 */
#include "../../workloads/workload.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#define CYCLES_PER_LAP 2500000
/* A turn of the loop takes tens of cycles, and an interrupt thousands. */
#define LONGEST_TURN  1000
#define LAPS_PER_LINE 100

static __thread double lost_share;

static NOINLINE void level_1(void)
{
	unsigned long long began, last, lost = 0;

	(void)getppid(); /* makes gcc give this function a frame */
	for (began = last = __builtin_ia32_rdtsc(); last - began < CYCLES_PER_LAP;) {
		unsigned long long now = __builtin_ia32_rdtsc();

		if (now - last > LONGEST_TURN)
			lost += now - last;
		last = now;
	}
	lost_share = (double)lost / (double)(last - began);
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

		level_30();

		if (preemptions() == before)
			return lost_share;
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
