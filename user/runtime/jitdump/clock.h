/* Turns the times in a jitdump into those of the kernel's clock, by which samples are taken. */
#pragma once

#include "base/clock.h"

/* The time of a record whose clock is none that we know. */
#define UNDATED 0

struct clock_reading {
	u64 cycles, ns;
};

struct dump_clock {
	s64 offset_ns; /* of the writer's time namespace */
	struct clock_reading first, latest;
	struct period life; /* of the writer, up to @latest, and with some slack */
};

void dump_clock_init(struct dump_clock *clock, u32 pid);
/* Call it once the size of the file is known, and before its records are dated. */
void dump_clock_update(struct dump_clock *clock, u64 started_unix_ns, bool counts_cycles);
u64 dump_clock_convert(const struct dump_clock *clock, u64 time, bool counts_cycles);
