/* Time is nanoseconds in a u64. */
#pragma once

#include <sys/resource.h>
#include <time.h>

#include "base/compiler.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S  UINT64_C(1000000000)

/* Some time between two instants, which may be the same. */
struct period {
	u64 from_ns, to_ns;
};

static inline u64 timespec_ns(struct timespec time)
{
	return (u64)time.tv_sec * NS_PER_S + (u64)time.tv_nsec;
}

static inline u64 clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

static inline u64 monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline u64 realtime_ns(void)
{
	return clock_ns(CLOCK_REALTIME);
}

/* For poll(): the time left until a monotonic deadline, rounded up, and at most a minute. */
static inline int ms_until(u64 deadline_ns)
{
	u64 now = monotonic_ns();

	return now >= deadline_ns ? 0
				  : (int)(MIN(deadline_ns - now, 60 * NS_PER_S) / NS_PER_MS) + 1;
}

static inline u64 rusage_cpu_ns(const struct rusage *usage)
{
	return (u64)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * NS_PER_S +
	       (u64)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * NS_PER_US;
}
