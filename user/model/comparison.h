/*
 * Two profiles side by side: how to put them on one scale, and which functions changed by more
 * than chance explains. docs/diff.md has the method.
 */
#pragma once

#include "model/view.h"

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

/* Beyond so many standard deviations, a single test is significant. */
#define SIGNIFICANT_SIGMAS 2.576

/* What a value times its side's scale is. */
enum normalisation {
	BY_CHOICE,   /* only to ask for: the one of the others that suits the profiles */
	BY_NOTHING,  /* what one run cost: seconds, or as recorded if the metric is no time */
	BY_DURATION, /* seconds in each second of the run: CPUs kept busy, or threads waiting */
	BY_TOTALS,   /* a fraction of all that its side recorded */
};

/* Functions are matched by text alone: a new build may well have another file name. */
struct function_change {
	string_id text;	  /* the comparison's, and as found: any bytes but NUL */
	string_id module; /* likewise; AFTER's, if both sides name one */
	u32 kind;	  /* enum label_kind */
	u8 language;	  /* of a script's function */
	bool unnamed;	  /* its text is an offset, which another build does not share */
	bool significant;
	u64 self[SIDES], total[SIDES]; /* not scaled */
	u64 in_interrupts[SIDES];      /* the part of self */
	double change;		       /* of self, scaled: AFTER minus BEFORE */
	double p_value;		       /* adjusted for the functions tested; NAN if not judged */
};

struct comparison {
	struct view *views; /* one for each side; ready for flame_init() */
	enum normalisation asked, normalisation;
	double scale[SIDES];
	u64 total[SIDES];      /* in the views, the lost samples included */
	u64 kept[SIDES];       /* in the profiles, whatever the views leave out; never 0 */
	double load[SIDES];    /* of what was kept, as for BY_DURATION; 0 if unknown */
	bool timed;	       /* both sides know the time that their values stand for */
	double seconds[SIDES]; /* of the total, in one run; 0 unless timed */
	bool measured;	       /* the seconds are by the kernel's account, not by samples */
	double growth;	       /* of the total, relative; of its load, if that is all we know */
	bool total_significant;
	u64 sample_weight[SIDES]; /* what one sample adds to a value */
	double jitter;		  /* the relative deviation allowed for between runs */
	double run_jitter;	  /* the same for all functions together */
	bool judged;		  /* false if the values are weights, whose noise is unknown */
	u32 tested;		  /* the functions with enough samples to judge */
	u32 significant;
	struct interner strings;
	VEC(struct function_change) functions; /* the significant first, then the clearest */
};

/* The profiles must outlive it. Refuses different units. Call _deinit even after a failure. */
struct error *comparison_init(struct comparison *comparison, const struct profile *before,
			      const struct profile *after, const struct view_options *options,
			      enum normalisation asked);
/* Safe on all zeroes. */
void comparison_deinit(struct comparison *comparison);

/* A lenient test of one pair of values, to colour a graph by. False if nothing is judged. */
bool comparison_is_noise(const struct comparison *comparison, const u64 values[SIDES]);

static inline const char *side_name(enum side side)
{
	return side == BEFORE ? "BEFORE" : "AFTER";
}

/* All that a side took, whatever its view leaves out. */
static inline u64 comparison_recorded(const struct comparison *comparison, enum side side)
{
	return comparison->kept[side] + comparison->views[side].metric.lost;
}

static inline double comparison_lost_share(const struct comparison *comparison, enum side side)
{
	return 1 - (double)comparison->kept[side] / (double)comparison_recorded(comparison, side);
}

static inline bool comparison_is_filtered(const struct comparison *comparison)
{
	return comparison->total[BEFORE] != comparison_recorded(comparison, BEFORE) ||
	       comparison->total[AFTER] != comparison_recorded(comparison, AFTER);
}

static inline double comparison_scaled(const struct comparison *comparison, enum side side,
				       u64 value)
{
	return (double)value * comparison->scale[side];
}

static inline const char *comparison_string(const struct comparison *comparison, string_id id)
{
	return interned(&comparison->strings, id);
}

/* The rest is for its own files. */

/* With fewer samples than this, on both sides together, a function is not worth a test. */
#define FEWEST_TESTED 10

struct error *comparison_choose_scales(struct comparison *comparison);
double comparison_scale_by(const struct comparison *comparison, enum normalisation normalisation,
			   enum side side);
/* Once it has its scales. */
void comparison_judge(struct comparison *comparison);

static inline double side_samples(const struct comparison *comparison, enum side side, u64 value)
{
	return (double)value / (double)comparison->sample_weight[side];
}

static inline double samples_of_both(const struct comparison *comparison, const u64 values[SIDES])
{
	return side_samples(comparison, BEFORE, values[BEFORE]) +
	       side_samples(comparison, AFTER, values[AFTER]);
}

static inline bool is_worth_testing(const struct comparison *comparison,
				    const struct function_change *function)
{
	return comparison->judged && samples_of_both(comparison, function->self) >= FEWEST_TESTED;
}

static inline const struct runs *side_runs(const struct comparison *comparison, enum side side)
{
	return &comparison->views[side].profile->info.runs;
}

static inline double side_run_count(const struct comparison *comparison, enum side side)
{
	return MAX(side_runs(comparison, side)->count, 1);
}

static inline bool has_loads(const struct comparison *comparison)
{
	return comparison->load[BEFORE] > 0 && comparison->load[AFTER] > 0;
}
