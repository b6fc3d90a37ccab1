/* The buffers of all CPUs, kept in step with the CPUs that are online. */
#pragma once

#include "capture/cpu_buffer.h"
#include "capture/programs.h"

struct buffer_set {
	const struct capture_settings *settings;
	const struct programs *programs;
	struct sizing sizing;
	bool short_of_memory; /* the buffers are much smaller than we would choose */
	int epoll_fd;	      /* readable when a buffer is */
	VEC(struct cpu_buffer) buffers;
	u32_vec online;
};

/* Checks -C, and chooses the sizes of buffers and maps. Call _deinit even after a failure. */
struct error *buffer_set_init(struct buffer_set *set, const struct capture_settings *settings);
void buffer_set_deinit(struct buffer_set *set);

/* Opens the buffers. Do it before loading, and perf tells us the names of our own programs. */
struct error *buffer_set_open(struct buffer_set *set);
/* The programs run from here on. */
struct error *buffer_set_connect(struct buffer_set *set, const struct programs *programs);
/* Closes the CPUs that went away, once they are read, and opens new ones. True if it opened any. */
bool buffer_set_follow(struct buffer_set *set);

u32 buffer_set_sampled(const struct buffer_set *set);
