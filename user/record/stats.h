/* The figures of a run, from its start. */
#pragma once

#include <stdio.h>

#include "base/interner.h"
#include "capture/drops.h"
#include "collect/tally.h"

struct run_stats {
	const char *engine;
	u64 samples, samples_sent;
	struct drops lost_in_kernel;
	u64 lost_as_orphans;
	u64 lost_records; /* of any type */
	u64 events_lost;  /* from the stream of --events */
	u64 user_stacks, whole_stacks, unwound_in_kernel, unwound_in_user;
	u64 whole_census_stacks; /* beside those, since no sample took them */
	u64 recovered_stacks;	 /* past generated code without frame pointers */
	u64 script_stacks, script_frames_lost[SCRIPT_MARKS];
	u64 buffer_bytes, bpf_map_bytes, verifier_steps;
	u64 files_parsed, units_parsed, cache_hits;
	u64 pinned_files, tracked_processes, tracked_threads;
	u64 own_cpu_ns, peak_rss_bytes; /* the workers' included */
	struct {
		u64 rss_bytes, worker_rss_bytes, bpf_map_bytes;
	} present; /* where the above are peaks */
	u64 failures_by_end[WALK_ENDS];
	struct table failures; /* by file and end */
	struct interner paths;
};

void run_stats_init(struct run_stats *stats);
void run_stats_deinit(struct run_stats *stats);

/* Adds what only a finished tally knows. */
void run_stats_add_tally(struct run_stats *stats, const struct tally *tally);

static inline u64 run_stats_lost(const struct run_stats *stats)
{
	return drops_sum(&stats->lost_in_kernel) + stats->lost_as_orphans;
}

/* The name of an index of failures_by_end, or NULL if that end is no failure. */
const char *run_stats_cause(u32 end);

/* Why script frames were lost with that mark, as a clause. */
const char *run_stats_script_loss(enum script_mark loss);

void run_stats_write_json(const struct run_stats *stats, FILE *out);
/* What -v shows. */
void run_stats_log(const struct run_stats *stats);
