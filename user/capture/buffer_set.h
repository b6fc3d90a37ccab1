/* The buffers of all CPUs, kept in step with the CPUs that are online. */
#pragma once

#include "capture/cpu_buffer.h"
#include "capture/sizing.h"

struct buffer_set;

/* Opens the events that write to a buffer. */
typedef struct error *buffer_connector(void *context, const struct buffer_set *set,
				       struct cpu_buffer *buffer);

struct buffer_set {
	const struct capture_settings *settings;
	struct buffer_owner owner;
	buffer_connector *connect;
	void *context;
	struct sizing sizing;
	bool short_of_memory; /* the buffers are much smaller than we would choose */
	int epoll_fd;	      /* readable when a buffer is */
	VEC(struct cpu_buffer) buffers;
	u32_vec online;
};

/* Checks -C, and chooses the sizes of buffers and maps. Call _deinit even after a failure. */
struct error *buffer_set_init(struct buffer_set *set, const struct capture_settings *settings);
void buffer_set_deinit(struct buffer_set *set);

/* For the perf engine, before it opens them. */
void buffer_set_fit_stack_copies(struct buffer_set *set);

struct error *buffer_set_open(struct buffer_set *set, struct buffer_owner owner);
/* Once they are open: another program of this user's may have left less memory than expected. */
void buffer_set_fit_smallest(struct buffer_set *set);
/* For each of those, and from now on for each CPU that comes. */
struct error *buffer_set_connect(struct buffer_set *set, buffer_connector *connect, void *context);
/* Closes the CPUs that went away, once they are read, and opens new ones. True if it opened any. */
bool buffer_set_follow(struct buffer_set *set);

bool buffer_set_samples(const struct buffer_set *set, u32 cpu);
u32 buffer_set_sampled(const struct buffer_set *set);
