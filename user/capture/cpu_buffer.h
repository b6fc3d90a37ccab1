/* The one buffer of a CPU, and the perf events that write to it. */
#pragma once

#include "base/error.h"
#include "capture/ring.h"
#include "capture/settings.h"
#include "control.h"

struct cpu_buffer {
	struct ring ring;
	int output_fd;	/* owns the buffer; carries BPF records and perf's own */
	int urgent_fd;	/* carries BPF records that wake the reader */
	u64 enabled_ns; /* how long they had run at the last look */
	VEC(int) links; /* each holds a sampling event open */
};

/* The buffer may come out smaller than @buffer_size if the kernel will not lock so much memory. */
struct error *cpu_buffer_init(struct cpu_buffer *buffer, u32 cpu, size_t buffer_size);
void cpu_buffer_deinit(struct cpu_buffer *buffer);

/*
 * The kernel stops the events of a CPU that goes offline, or sleeps with the machine, for good.
 * True if they have not run since the last call, and their buffer has been read.
 */
bool cpu_buffer_is_spent(struct cpu_buffer *buffer);

/* Has the trigger of @metric run a BPF program on this CPU. */
struct error *cpu_buffer_add_sampler(struct cpu_buffer *buffer,
				     const struct sampling_settings *sampling, u32 metric,
				     int program_fd);

/* Whether the kernel would let us sample one of perf's events. It takes no sample. */
struct error *try_event(u32 type, u64 config);

/* Returns a descriptor that keeps the event open and the program attached, or less than 0. */
int link_to_event(int program_fd, int event_fd, union trigger_cookie cookie);
