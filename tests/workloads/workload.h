/*
 * What the workloads share. They burn measured CPU time, never wall time, so what a profile must
 * show does not depend on how busy the machine is. Each returns from main() by itself.
 */
#pragma once

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

/* The clock costs a system call, so it is read only once in a few hundred microseconds. */
#define SPINS_PER_CLOCK_READ 500000

/* Macros, so that the function that uses them is the leaf even where inlined frames are shown. */
#define SPIN(count)                                         \
	for (long spins_ = (count); spins_ > 0; spins_--) { \
		__asm__ volatile("");                       \
	}

#define BURN(seconds)                                                                            \
	for (double until_ = thread_cpu_seconds() + (seconds); thread_cpu_seconds() < until_;) { \
		SPIN(SPINS_PER_CLOCK_READ);                                                      \
	}

static inline double thread_cpu_seconds(void)
{
	struct timespec now;

	if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now))
		err(1, "clock_gettime");
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline void require_arguments(int argc, int count, const char *usage)
{
	if (argc != count + 1)
		errx(2, "usage: %s", usage);
}

static inline double parse_number(const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || value < 0)
		errx(2, "not a number: %s", text);
	return value;
}

/*
 * With WORKLOAD_GATED in the environment, prints "ready" and waits for a byte (or the end) on
 * stdin, which lets a profiler attach at a known point. Otherwise does nothing.
 */
static inline void gate(void)
{
	char byte;

	if (!getenv("WORKLOAD_GATED"))
		return;
	if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0)
		err(1, "gate");
}
