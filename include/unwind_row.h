/* A file's unwind table: rows sorted by file offset, each good until the next. */
#pragma once

#include "rule.h"

/* All zeroes, on every architecture. */
#define NO_RULE ((struct unwind_rule){ 0 })

/* What each architecture's rules have in common. */

static __always_inline struct unwind_rule rule_of_kind(enum rule_kind kind)
{
	return (struct unwind_rule){ kind };
}

static __always_inline bool rule_is(struct unwind_rule rule, enum rule_kind kind)
{
	return rule.kind == kind;
}

static __always_inline bool rule_is_none(struct unwind_rule rule)
{
	return rule_is(rule, RULE_NONE);
}

static __always_inline struct unwind_rule as_derived(struct unwind_rule rule)
{
	rule.is_derived = true;
	return rule;
}

/* For code that was seen to keep no frame pointer, where that would skip a caller. */
#define DEAD_END as_derived(NO_RULE)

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
