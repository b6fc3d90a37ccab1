#pragma once

static inline unsigned long long read_cycle_counter(void)
{
	unsigned long long count;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
	return count;
}
