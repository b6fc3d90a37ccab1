/* The threads and the child processes of a recording, and what they have cost. */
#pragma once

#include "collect/services.h"

struct workers {
	struct services services;
	struct inspector inspector;
	struct namer namer;
	struct fetcher unwind_fetcher, symbol_fetcher;
	struct fetcher_totals totals;
	struct worker_turns turns;
	struct debuginfod *debuginfod;
};

struct workers_settings {
	const struct capture *capture;
	const struct symbol_settings *symbols;
	const struct memory_budget *memory;
	struct cache *cache;
	bool use_tables;
	int wake_fd; /* an eventfd, written when services_collect() has something to do */
};

/* Nothing starts until it is needed. */
struct error *workers_init(struct workers *workers, struct workers_settings settings);
/* Finishes their jobs first. Safe on zeroes, and after a failure. */
void workers_deinit(struct workers *workers);

/* These are of the processes, the inspector among them. A later job would start one again. */
void workers_stop(struct workers *workers);
void workers_dismiss_idle(struct workers *workers, u64 now);
u64 workers_cpu_ns(const struct workers *workers);
u64 workers_peak_rss(const struct workers *workers);
u64 workers_present_rss(const struct workers *workers);
