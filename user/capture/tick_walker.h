/*
 * Loads the program that walks script frames for the clock: see bpf/runtime/tick_walker.h.
 *
 * That takes some 20 ms, whose samples go without those frames. So a run loads it at the start if
 * the run before had a use for it, which the cache remembers; and else when it meets a runtime.
 */
#pragma once

#include "base/jobs.h"
#include "capture/programs.h"

struct tick_walker {
	struct job job;
	struct programs *programs;
	struct cache *cache;
	bool was_expected, is_wanted, is_ready;
};

bool tick_walker_is_expected(struct cache *cache);

/* After the programs. */
void tick_walker_init(struct tick_walker *walker, struct programs *programs, struct cache *cache,
		      bool was_expected);
/* At the end of a run: tells the next what to expect. */
void tick_walker_conclude(struct tick_walker *walker);

/* For a run that has met a runtime. False until a job on @jobs has loaded it. */
bool tick_walker_want(struct tick_walker *walker, struct jobs *jobs);
