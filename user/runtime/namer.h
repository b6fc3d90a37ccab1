/*
 * Has the runtimes name their frames. Those names can vanish with their process, so this has a
 * thread of its own, and never waits for a file to be parsed or fetched.
 */
#pragma once

#include "runtime/runtime.h"
#include "symbol/naming.h"

/* The addresses of @naming go unused. */
struct dated_naming {
	struct naming naming;
	dated_addresses asked;
};

struct namer {
	struct jobs *jobs;
	size_t budget;	      /* for all instances */
	atomic_size_t memory; /* that they take */
};

void namer_init(struct namer *namer, size_t budget, int wake_fd);
/* Finishes the jobs first. Safe on zeroes. */
void namer_deinit(struct namer *namer);

void namer_submit(struct namer *namer, struct dated_naming *dated);
/* For an instance that is about to be retired. */
void namer_forget(struct namer *namer, const struct instance *instance);
