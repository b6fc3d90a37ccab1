/*
 * Loads the programs that walk script frames for ticks and waits: see bpf/runtime/late_walkers.h.
 *
 * One takes some 20 ms, whose samples go without those frames. So a run loads it at the start if
 * the run before had a use for it, which the cache remembers; and else when it meets the runtime.
 */
#pragma once

#include "base/jobs.h"
#include "capture/bpf/programs.h"

struct late_walkers {
	struct programs *programs;
	struct cache *cache;
	language_set expected, wanted, ready;
};

language_set late_walkers_expected(struct cache *cache);

/* After the programs. */
void late_walkers_init(struct late_walkers *walkers, struct programs *programs, struct cache *cache,
		       language_set expected);
/* At the end of a run: tells the next what to expect. */
void late_walkers_conclude(struct late_walkers *walkers);

/* For a run that has met a runtime. False until a job on @jobs has loaded its walker. */
bool late_walkers_want(struct late_walkers *walkers, enum language language, struct jobs *jobs);
