/*
 * The sum of saved files. Each reader adds straight to it. This has what files need beyond
 * model/sum.h: bounds, fractions, rates and times that may differ or overlap, and the choice of
 * tasks and times.
 */
#pragma once

#include "base/error.h"
#include "model/selection.h"
#include "model/timeline.h"
#include "parse/time_range.h"

/* Limits on input, far above real use. docs/formats.md states them. */
#define MAX_INPUT_SIZE	  (2048 * MIB)
#define MAX_INPUT_DEPTH	  65536
#define MAX_INPUT_METRICS 512

/* Fractions of a count are kept in billionths until all files are read. */
#define WHOLE_COUNT 1000000000

/*
 * A build has new pids all the time, so its samples never add up. Once a sum has this many samples
 * or tasks, further ones go to the pool of their names, which only counts its pids.
 */
#define POOLING_SIZE MANY_TIMED_SAMPLES

/* What of the input is kept. Zeroes for all of it. */
struct merge_choice {
	struct time_range range; /* with its origin */
	struct selection tasks;
	bool drops_timeline;
	bool may_pool; /* nothing needs the pid or the tid of a sample */
};

struct read_sample {
	struct sample sample; /* without its task */
	struct task task;
	u32 billionths;
	u64 time_ns; /* the start of its step, in a file with a timeline */
	struct waits waits;
};

struct merge {
	struct profile *profile;
	struct merge_choice choice;
	byte_vec chosen_tasks; /* as far as they have been judged */
	bool is_pooling;
	bool has_chosen_task;
	bool may_have_lost_chosen;
	u32 files;
	char *first_name; /* of the file that set the metrics */
	u64 totals[MAX_INPUT_METRICS];
	double timed_ns[MAX_INPUT_METRICS], timed_value[MAX_INPUT_METRICS];
	bool rates_differ;
	VEC(struct time_span) spans;
	struct time_span window; /* from the first of those to the last */
	u64 undated_ns, cut_off_ns;
	bool untimed; /* some file has no duration */
	struct table fractions;
	/* Most folded frames are plain names that came before, in this file or an earlier one. */
	u32_vec plain_locations; /* by string; index + 1 */
	/* Of the file being read: */
	const char *name;
	bool is_interval;    /* of the daemon, and so a step of a timeline, unless it has its own */
	bool is_passed_over; /* no step of its timeline is in the range */
	bool has_samples;
	struct timeline timeline; /* its own */
	struct time_span span;	  /* that is kept */
	double share_kept;	  /* of its time */
	u32 metric_of[MAX_INPUT_METRICS];
	u64 period_of[MAX_INPUT_METRICS];
	struct timed_sample batch[TABLE_BATCH]; /* not yet in the profile */
	size_t batched;
};

void merge_init(struct merge *merge);
void merge_deinit(struct merge *merge);

/*
 * Starts a file. Its strings are the merged profile's. Fails if it measures other things than the
 * files before it. Samples then name their metric by its index in @metrics.
 */
struct error *merge_begin(struct merge *merge, const struct run_info *whole,
			  const struct metric *metrics, size_t count);
struct error *merge_sample(struct merge *merge, const struct read_sample *read);
struct error *merge_lost(struct merge *merge, u32 metric, u64 value);

/* The caller owns the profile. */
struct profile *merge_finish(struct merge *merge);
