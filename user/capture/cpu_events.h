/* The perf events of one CPU. They all write to its one buffer. */
#pragma once

#include "base/error.h"
#include "capture/ring.h"

struct cpu_events {
	struct ring ring;
	int output_fd; /* owns the buffer; carries BPF records and perf's own */
	int urgent_fd; /* carries BPF records that wake the reader */
	VEC(int) sampler_fds;
};

/* The buffer may come out smaller than @buffer_size if the kernel will not lock so much memory. */
struct error *cpu_events_init(struct cpu_events *events, u32 cpu, size_t buffer_size);
void cpu_events_deinit(struct cpu_events *events);

/* Runs a BPF program @frequency times a second. */
struct error *cpu_events_add_clock(struct cpu_events *events, u32 frequency, int program_fd);
