/* A file's unwind table: rows sorted by file offset, each good until the next. */
#pragma once

#include "rule.h"

/* All zeroes, on every architecture. */
#define NO_RULE ((struct unwind_rule){ 0 })

struct unwind_row {
	__u32 offset;
	struct unwind_rule rule;
};
ASSERT_SIZE(struct unwind_row, 8);

/*
 * In the kernel a table also has an index, since each step of a search over all its rows would
 * miss the CPU's caches. The index has an entry for each stretch of the file. A row then needs only
 * its place within its stretch, which frees the room for one entry: cell N holds both row N and,
 * unrelated to it, entry N.
 */
#define STRETCH_BITS 9
#define STRETCH_SIZE (1U << STRETCH_BITS)
#define MAX_CELLS    ((1U << (32 - STRETCH_BITS)) - 1)

struct table_cell {
	__u32 rows_before : 32 - STRETCH_BITS; /* stretch N */
	__u32 place : STRETCH_BITS;
	struct unwind_rule rule;
};
ASSERT_SIZE(struct table_cell, 8);
