/*
 * Names addresses in the background. All symbol tables belong to its one thread; the main thread
 * only submits questions and collects answers.
 */
#pragma once

#include "base/jobs.h"
#include "symbol/debug_files.h"
#include "symbol/kernel_symbols.h"

struct symbolizer;

struct naming {
	/* The question: */
	struct binary *binary; /* NULL for the kernel; the caller keeps it busy */
	u64_vec addresses;     /* offsets, in a file. With none, a JIT's map is only read on. */
	void (*done)(struct naming *naming); /* may free it */
	/* The answer: */
	struct names names;

	struct symbolizer *symbolizer;
	struct job job;
};

struct symbolizer *symbolizer_create(struct fetcher *fetcher, struct debug_search search,
				     int wake_fd);
void symbolizer_destroy(struct symbolizer *symbolizer);

void symbolizer_submit(struct symbolizer *symbolizer, struct naming *naming);
/* For jobs_collect() and jobs_finish(), which call done(). */
struct jobs *symbolizer_jobs(struct symbolizer *symbolizer);

/* Runs find_function() on the tables of an ELF file, and waits for that and all other jobs. */
struct error *symbolizer_find_function(struct symbolizer *symbolizer, struct binary *binary,
				       const char *name, u64_vec *offsets);

void symbolizer_announce(struct symbolizer *symbolizer, const struct kernel_code *code);
/* Frees the tables of a binary that is being retired. */
void symbolizer_forget(struct symbolizer *symbolizer, const struct binary *binary);
bool symbolizer_is_over_budget(const struct symbolizer *symbolizer);
