/* What a jitdump's times count if it has the flag for the architecture's own clock. */
#pragma once

static inline unsigned long long read_cycle_counter(void)
{
	return __builtin_ia32_rdtsc();
}
