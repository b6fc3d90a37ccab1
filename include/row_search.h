/*
 * The search for the row that covers a place, among the kernel's cells or among the loader's rows.
 * Whoever includes this defines row_starts_by().
 */
#pragma once

#include "unwind_row.h"

static bool row_starts_by(void *table, __u32 index, __u32 place);

/*
 * Moves *@best on to the last row before @end that starts by @place, which is less than 2^@bits
 * rows away. The verifier would follow each value that *@best can take if it were in a register.
 * And for a loop whose turns it cannot count, Linux 7.3 goes through the whole program twice.
 */
static __always_inline void search_rows(void *table, volatile __u32 *best, __u32 end, int bits,
					__u32 place)
{
	for (int bit = bits - 1; bit >= 0; bit--) {
		__u32 index = *best + (1U << bit);

		if (index < end && row_starts_by(table, index, place))
			*best = index;
	}
}
