/*
 * The search for the row that covers a place, among the kernel's cells or among the loader's rows.
 * Whoever includes this defines row_starts_by().
 */
#pragma once

#include "unwind_row.h"

static bool row_starts_by(void *table, __u32 index, __u32 place);

/*
 * Moves *@best on to the last row before @end that starts by @place, which is less than twice
 * @reach rows away. The verifier wants a fixed number of steps, and would follow each value that
 * *@best can take if it were in a register.
 */
static __always_inline void search_rows(void *table, volatile __u32 *best, __u32 end, __u32 reach,
					__u32 place)
{
	for (__u32 step = reach; step; step >>= 1) {
		__u32 index = *best + step;

		if (index < end && row_starts_by(table, index, place))
			*best = index;
	}
}
