/*
 * Reads the files of a stretch of time from the daemon's folder, in order. A thread unpacks the
 * next few while the caller merges one, since each takes about as long as the other.
 */
#pragma once

#include "base/jobs.h"
#include "parse/folder.h"
#include "parse/input.h"

#define INTERVALS_AHEAD 4

struct interval {
	char *path;
	struct input input; /* a pprof file */
	/* Private: */
	struct job job;
	struct error *error;
	bool is_ready, is_gone;
};

struct intervals {
	size_t count, taken;
	/* Private: */
	const struct folder *folder;
	size_t first, asked;
	struct jobs *jobs;
	struct interval ring[INTERVALS_AHEAD];
};

/* @folder must outlive them. */
void intervals_init(struct intervals *intervals, const struct folder *folder,
		    const struct time_range *range);
void intervals_deinit(struct intervals *intervals);

/*
 * While fewer than all are taken. Sets NULL for a file that has been removed since the listing.
 * The interval lasts until the next call.
 */
struct error *intervals_take(struct intervals *intervals, const struct interval **interval);
