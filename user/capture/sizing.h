/* How large the buffers and maps are on a machine. docs/scale.md adds them up. */
#pragma once

#include "base/memory_budget.h"
#include "capture/settings.h"

#define SMALLEST_BUFFER (64 * KIB)
/* That Linux can be built for. */
#define MOST_CPUS 8192

struct sizing {
	size_t buffer_size; /* of each CPU */
	u32 stack_copy;	    /* that the perf engine takes with each sample */
	u32 workspaces_per_cpu;
	u32 counts;    /* entries in each count table */
	u32 seen_bits; /* the `seen` array has 2^this slots */
	u32 threads;
};

struct sizing choose_sizing(const struct sampling_settings *sampling, u32 online_cpus,
			    const struct memory_shares *memory);

/* For the perf engine, where each sample takes the room of the largest stack that it may copy. */
size_t choose_size_for_copies(const struct sampling_settings *sampling, u32 online_cpus,
			      const struct memory_shares *memory);
u32 choose_stack_copy(const struct sampling_settings *sampling, size_t buffer_size);
