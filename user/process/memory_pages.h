/* The memory of a process, read through the inspector a page at a time, and kept for a moment. */
#pragma once

#include "process/inspector.h"

struct memory_pages {
	struct inspector *inspector;
	struct thread_id thread;
	u64 since_ns;	    /* in Unix time: no page was read before */
	struct table pages; /* of struct memory_page */
};

void memory_pages_init(struct memory_pages *memory, struct inspector *inspector);
/* Leaves it empty and usable. Safe on zeroes. */
void memory_pages_deinit(struct memory_pages *memory);

/* Turns to the process of @thread, and forgets what may be older than @time_ns. */
void memory_pages_turn_to(struct memory_pages *memory, struct thread_id thread, u64 time_ns);
bool memory_pages_read(struct memory_pages *memory, void *to, size_t size, u64 address);
