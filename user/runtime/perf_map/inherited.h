/*
 * A forebear's perf map, for the code that a forked process has from it. A map has no times, so
 * only that part counts which was there when we first looked after the fork. If some of that may be
 * later than the fork, entries that overlap must agree. If we missed that look, the map counts
 * only if it has not changed since the fork.
 */
#pragma once

#include "process/processes.h"
#include "runtime/lineage.h"
#include "runtime/perf_map/map.h"

/* Has a job take that first look, if the parent of @child has generated code. */
void perf_map_mark_fork(struct processes *processes, const struct process *child);

/* Reads the map, once, and lets go of the forebear's place. */
void perf_map_inherit(struct perf_map *map, struct generation *forebear, size_t room);
