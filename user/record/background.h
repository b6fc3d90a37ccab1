/* The threads and the child processes of a recording, and what they have cost. */
#pragma once

#include "collect/services.h"

struct background {
	struct services services;
	struct inspector inspector;
	struct namer namer;
	struct fetcher unwind_fetcher, symbol_fetcher;
	struct fetcher_totals totals;
	struct worker_turns turns;
	struct debuginfod *debuginfod;
};

struct background_settings {
	struct capture *capture;
	const struct symbol_settings *symbols;
	const struct memory_budget *memory;
	struct cache *cache;
	bool use_tables, reads_scripts;
	int wake_fd; /* an eventfd, written when services_collect() has something to do */
};

/* Nothing starts until it is needed. */
struct error *background_init(struct background *background, struct background_settings settings);
/* Finishes their jobs first. Safe on zeroes, and after a failure. */
void background_deinit(struct background *background);

/* These are of the workers and the inspector. A later job would start one again. */
void background_stop(struct background *background);
void background_dismiss_idle(struct background *background, u64 now);
u64 background_cpu_ns(const struct background *background);
u64 background_peak_rss(const struct background *background);
u64 background_present_rss(const struct background *background);
