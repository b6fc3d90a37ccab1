/*
 * Names addresses in files and in the kernel, in the background. All symbol tables belong to its
 * one thread; the main thread only submits questions and collects answers.
 *
 * With debuginfod, a second thread does the downloads, one at a time. The questions about a file
 * that needs one step aside until it has ended, so they hold up none that needs no server.
 */
#pragma once

#include "symbol/debug_files.h"
#include "symbol/kernel_symbols.h"
#include "symbol/naming.h"

struct symbolizer;

struct symbolizer *symbolizer_create(struct fetcher *fetcher, struct debug_search search,
				     bool may_use_bpf, int wake_fd);
void symbolizer_destroy(struct symbolizer *symbolizer);

void symbolizer_submit(struct symbolizer *symbolizer, struct naming *naming);
/* Each calls done() for the answers that there are; the second waits for all. */
void symbolizer_collect(struct symbolizer *symbolizer);
void symbolizer_finish(struct symbolizer *symbolizer);
/* The queue whose thread uses the fetcher. */
struct jobs *symbolizer_jobs(struct symbolizer *symbolizer);

/* Runs find_function() on the tables of an ELF file, and waits for that and all other jobs. */
struct error *symbolizer_find_function(struct symbolizer *symbolizer, struct binary *binary,
				       const char *name, u64_vec *offsets);

void symbolizer_announce(struct symbolizer *symbolizer, const struct kernel_code *code);
/* Frees the tables of a binary that is being retired. */
void symbolizer_forget(struct symbolizer *symbolizer, const struct binary *binary);
size_t symbolizer_memory(const struct symbolizer *symbolizer);
