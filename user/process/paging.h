/* Brings back pages that the kernel's walk has missed: see bpf/runtime/missed_page.h. */
#pragma once

#include "process/inspector.h"

/* Zero it to start. It must outlast the inspector's jobs. */
struct paging {
	u32 under_way;
};

/* Has a job read the bytes, which maps them. With too many under way, the kernel will ask again. */
void page_in(struct paging *paging, struct inspector *inspector, struct thread_id thread,
	     u64 address, size_t size);
