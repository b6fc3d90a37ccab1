/*
 * Finishes the walks that the kernel hands over. A walk that reaches a file without a table waits
 * while a job gets one, so only files that samples reach are ever compiled. Likewise a
 * file gets its *thorough* table, with the rules that take deriving, once a sample needs one.
 */
#pragma once

#include "base/jobs.h"
#include "binary/fetcher.h"
#include "tables/unwind_rows.h"
#include "unwind/replay.h"

struct unwinder;

struct deferred_walk {
	struct replay replay;			  /* the caller holds its binaries */
	void (*done)(struct deferred_walk *walk); /* may free it */
	bool seeks_runtime; /* among all the ranges, if the walk does not come to one */
	struct binary *waiting_for;
	u32_vec blocks; /* of its stack, so long */
};

typedef void table_handler(void *context, struct binary *binary, bool replaces_table);
typedef struct unwind_rule rule_finder(void *context, struct binary *binary, u64 offset);

struct unwinder_settings {
	struct fetcher *fetcher;
	bool use_tables; /* or else frame pointers */
	bool describes_runtimes;
	size_t waiting_budget; /* beyond it, a walk keeps the frames that it has */
	/* For a thorough table. It runs on the unwinder's thread. */
	void (*add_debug_file)(const void *search, struct source *source);
	const void *search;
};

struct unwinder *unwinder_create(struct unwinder_settings settings, int wake_fd);
void unwinder_destroy(struct unwinder *unwinder);

/* Before the first walk: @table_ready is called for each new table, and each description. */
void unwinder_watch(struct unwinder *unwinder, table_handler *table_ready,
		    rule_finder *find_elsewhere, void *context);

/* A replay_run() with the tables that are at hand. It sets off the one that it lacks. */
bool unwinder_try(struct unwinder *unwinder, struct replay *replay);
/* Calls done() at once if it can. */
void unwinder_submit(struct unwinder *unwinder, struct deferred_walk *walk);
/* For jobs_collect() and jobs_finish(), which call done() and table_ready(). */
struct jobs *unwinder_jobs(struct unwinder *unwinder);

/* False while the table is on its way, which this call sets off. Valid until it is freed. */
bool unwinder_get_table(struct unwinder *unwinder, struct binary *binary, unwind_rows *rows);
/* The same for binary->runtime. It takes a moment, so it is asked for before the table. */
bool unwinder_get_runtime(struct unwinder *unwinder, struct binary *binary);
bool unwinder_describes_runtimes(const struct unwinder *unwinder);
/* Frees a table that find_elsewhere() can search instead, until a new one replaces it. */
void unwinder_drop_copy(struct unwinder *unwinder, struct binary *binary);
/* Frees the table of a binary that is being retired. */
void unwinder_forget(struct unwinder *unwinder, struct binary *binary);
/* What all tables take, what one does, and what the stacks do that wait for them. */
size_t unwinder_memory(const struct unwinder *unwinder);
size_t unwinder_memory_of(const struct unwinder *unwinder, const struct binary *binary);
size_t unwinder_waiting_bytes(const struct unwinder *unwinder);
