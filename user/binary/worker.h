/*
 * Has ELF and DWARF parsed in a process without privileges. It starts when first needed, and again
 * after it crashed or overran its deadline. One thread at a time may use a struct worker.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "binary/request.h"

struct worker {
	pid_t pid; /* 0 while none runs */
	int socket;
	u64 peak_rss;
	u64 cpu_ns; /* of those that have ended */
};

struct request {
	enum request_type type;
	u32 binary;
	int fds[REQUEST_FILES]; /* -1 where there is none */
	const u64 *arguments;
	size_t argument_count;
};

/* All zeroes is a worker that has not started. _stop leaves it so, but for the figures. */
void worker_stop(struct worker *worker);

/* Replaces @reply. */
struct error *worker_ask(struct worker *worker, const struct request *request, byte_vec *reply);
