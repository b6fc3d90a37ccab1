/* The one buffer of a CPU, and the perf events that write to it. */
#pragma once

#include "capture/events.h"
#include "capture/ring.h"

/* The event that a buffer belongs to. It wakes the reader by the time that a quarter is full. */
struct buffer_owner {
	struct perf_event_attr attr;
	struct event_scope scope;
};

struct cpu_buffer {
	struct ring ring;
	int output_fd;	 /* the owner */
	u64 enabled_ns;	 /* how long that had run at the last look */
	VEC(int) events; /* each holds another open */
};

/* The buffer may come out smaller than @size if the kernel will not lock so much memory. */
struct error *cpu_buffer_init(struct cpu_buffer *buffer, u32 cpu, size_t size,
			      const struct buffer_owner *owner);
void cpu_buffer_deinit(struct cpu_buffer *buffer);

/*
 * The kernel stops the events of a CPU that goes offline, or sleeps with the machine, for good.
 * True if they have not run since the last call, and their buffer has been read.
 */
bool cpu_buffer_is_spent(struct cpu_buffer *buffer);

/* Like open_event(), for one that writes to this buffer. */
int cpu_buffer_open_event(struct cpu_buffer *buffer, struct perf_event_attr attr,
			  struct event_scope scope);
