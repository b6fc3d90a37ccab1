/*
 * All code that samples have reached: which binary each of the kernel's code ids stands for, and
 * what has been made of each binary. discovery.h adds to it, and eviction.h takes away.
 */
#pragma once

#include "capture/known_files.h"
#include "process/inspector.h"
#include "symbol/symbolizer.h"
#include "unwind/unwinder.h"

struct known_code {
	u64 id;
	struct binary *binary; /* NULL until the first job to pin it has ended */
	u64 used_ns;
	u64 asked_ns; /* the time of the sample that set off the last such job */
	u32 misses;   /* samples that found it missing */
	bool is_asked;
	bool published;
};

struct table_slot {
	const struct binary *binary;
	size_t size; /* that its table takes in the kernel, or would if there were room */
	u32 slot;    /* or NO_TABLE */
};

struct catalog {
	struct binaries binaries;
	struct table codes; /* of struct known_code */
	struct table slots; /* of struct table_slot */
	struct inspector inspector;
	struct known_files *known_files;
	struct unwinder *unwinder;
	struct symbolizer *symbolizer;
	struct fetcher unwind_fetcher, symbol_fetcher;
	struct worker_turns turns;
	const struct memory_budget *memory;
	struct fetcher_totals totals;
	struct cache *cache;
	struct debuginfod *debuginfod;
	bool use_tables, warned_of_no_room;
	u32 max_binaries;     /* that the descriptors surely suffice for */
	atomic_uint arriving; /* files that a job has pinned, and that are no binaries yet */
	u32 leaving;	      /* at most so many binaries are */
	u64 reviewed_ns;
};

/* @wake_fd is an eventfd that is written when catalog_collect() has something to do. */
struct error *catalog_init(struct catalog *catalog, const struct capture *capture,
			   const struct symbol_settings *symbols,
			   const struct memory_budget *memory, bool use_tables, int wake_fd);
/* Safe on zeroes, and after a failure. */
void catalog_deinit(struct catalog *catalog);

/* Each of these finishes inspections, walks and namings; the second waits for all of them. */
void catalog_collect(struct catalog *catalog);
void catalog_finish(struct catalog *catalog);
/* Waits likewise first. A later job would start a worker again. The inspector counts as one. */
void catalog_stop_workers(struct catalog *catalog);
void catalog_dismiss_idle_workers(struct catalog *catalog, u64 now);
void catalog_add_worker_usage(const struct catalog *catalog, u64 *cpu_ns, u64 *peak_rss);
u64 catalog_worker_rss(const struct catalog *catalog);

/* Lets @id stand for @binary. */
void catalog_set_code(struct catalog *catalog, u64 id, struct binary *binary);
/* For a sample that has reached @id: its binary, or NULL. The kernel is told, if it may be. */
struct binary *catalog_use_code(struct catalog *catalog, u64 id);
/* The kernel then hands us each walk that reaches it. */
void catalog_forget_code(struct catalog *catalog, u64 id);
/* Its codes must have been forgotten. */
void catalog_retire(struct catalog *catalog, struct binary *binary);
