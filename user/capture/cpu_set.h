/* The perf events of all CPUs, kept in step with the CPUs that are online. */
#pragma once

#include "capture/cpu_events.h"
#include "capture/programs.h"

struct cpu_set {
	const struct capture_settings *settings;
	const struct programs *programs;
	struct sizing sizing;
	bool short_of_memory; /* the buffers are much smaller than we would choose */
	int epoll_fd;	      /* readable when a buffer is */
	VEC(struct cpu_events) cpus;
	u32_vec online;
};

/* Checks -C, and chooses the sizes of buffers and maps. Call _deinit even after a failure. */
struct error *cpu_set_init(struct cpu_set *set, const struct capture_settings *settings);
void cpu_set_deinit(struct cpu_set *set);

/* Opens the buffers. Do it before loading, and perf tells us the names of our own programs. */
struct error *cpu_set_open(struct cpu_set *set);
/* The programs run from here on. */
struct error *cpu_set_connect(struct cpu_set *set, const struct programs *programs);
/* Closes the CPUs that went away, once they are read, and opens new ones. True if it opened any. */
bool cpu_set_follow(struct cpu_set *set);

u32 cpu_set_sampled(const struct cpu_set *set);
