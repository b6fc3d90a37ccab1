/* Numbered sets of pids. A build uses up the pids in order, so each takes a bit in a page. */
#pragma once

#include "base/table.h"

#define PIDS_PER_PAGE 512

struct pid_page {
	u64 set;
	u64 first; /* pid */
	/* Not part of the key: */
	u64 bits[PIDS_PER_PAGE / 64];
};

#define PID_SETS TABLE_OF(struct pid_page, bits)

/* False if the set had it already. */
static inline bool pid_sets_add(struct table *sets, u64 set, u32 pid)
{
	const u64 key[] = { set, pid - pid % PIDS_PER_PAGE };
	struct pid_page *page = table_insert(sets, key, NULL);
	u64 *word = &page->bits[pid % PIDS_PER_PAGE / 64], before = *word;

	*word |= 1ULL << pid % 64;
	return *word != before;
}

static inline bool pid_page_has(const struct pid_page *page, u32 offset)
{
	return page->bits[offset / 64] >> offset % 64 & 1;
}
