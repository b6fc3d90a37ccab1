/*
 * Attaches programs to tracepoints and uprobes. A probe runs its program on every CPU, and the
 * program writes to that CPU's buffer, so a probe needs no buffer and no event for each CPU.
 */
#pragma once

#include "base/error.h"
#include "capture/settings.h"

struct programs;

/* All zeroes is none. */
struct probes {
	VEC(int) links;
};

/* Breakpoints in one file. */
struct uprobe_set {
	int file_fd;
	u32 pid;	 /* the process that gets them; 0 for every one that maps the file */
	u64_vec offsets; /* in the file */
	u32_vec metrics; /* one for each offset */
};

void probes_deinit(struct probes *probes);

struct error *probes_add_tracepoints(struct probes *probes, const struct programs *programs,
				     const struct sampling_settings *sampling);
struct error *probes_add_uprobes(struct probes *probes, const struct programs *programs,
				 const struct sampling_settings *sampling,
				 const struct uprobe_set *set);
