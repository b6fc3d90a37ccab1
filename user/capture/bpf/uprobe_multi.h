/*
 * The link of Linux 6.6 that holds all the uprobes of one file. Removing a uprobe waits for RCU
 * grace periods: once for such a link, but for each probe that is a perf event.
 */
#pragma once

#include "base/compiler.h"

/* What a program must be loaded for. The headers of Linux 6.1 and libbpf 1.1 lack all this. */
#define ATTACH_UPROBE_MULTI 48

struct uprobe_multi {
	const char *path;
	const u64 *offsets, *semaphores, *cookies;
	u32 count, flags;
	u32 pid; /* 0 for all */
	u32 reserved;
};

bool uprobe_multi_works(void);
/* A descriptor, or -1 and errno. */
int uprobe_multi_link(int program_fd, struct uprobe_multi probes);
