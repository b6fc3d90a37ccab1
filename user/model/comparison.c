#include "model/comparison.h"

#include <math.h>

#include "base/clock.h"
#include "model/culprit.h"
#include "model/g_test.h"
#include "model/kernel_frames.h"

/* How often two runs of one workload may show any significant change at all. */
#define FALSE_ALARM_RATE 0.01
/* No function gets more of that rate, so that a large one's echo is not found before the cause. */
#define LARGEST_WEIGHT 0.2
/* Caches, clock speeds and neighbours change a function's cost between runs: one deviation. */
#define LEAST_JITTER 0.025
#define MOST_JITTER  0.15
/* They also change the cost of all functions alike: one deviation, between two single runs. */
#define RUN_JITTER 0.09
/* Samples agree with the kernel's account of CPU time within these, or they saw other processes. */
#define ACCOUNT_SIGMAS 3
#define ACCOUNT_SLACK  0.05
/* With this many samples, a function tells something of the jitter. */
#define FEWEST_FOR_JITTER 100
/* Runs whose loads are closer than this ratio were equally busy. */
#define SAME_LOAD 1.02
/* With fewer samples than this, on both sides together, a function is not worth a test. */
#define FEWEST_TESTED 10
/* For a single test, this many standard deviations are still noise. */
#define NOISE_SIGMAS 2
/* So many counts have a common divisor only if it is the weight of one sample. */
#define FEWEST_FOR_DIVISOR 12

struct function_tally {
	struct function_change function;
	u64 last_sample; /* the last that added to a total */
	bool enters_interrupts;
};

static const char *unit_of(const struct view *view)
{
	return view->metric.unit ? profile_string(view->profile, view->metric.unit) : UNIT_SAMPLES;
}

static struct error *check_units(const struct view *views)
{
	const char *before = profile_string(views[BEFORE].profile, views[BEFORE].metric.name);
	const char *after = profile_string(views[AFTER].profile, views[AFTER].metric.name);

	if (!strcmp(before, after) && !strcmp(unit_of(&views[BEFORE]), unit_of(&views[AFTER])))
		return NULL;
	return error_new("BEFORE has %s in %s, and AFTER has %s in %s; record both in the same way",
			 before, unit_of(&views[BEFORE]), after, unit_of(&views[AFTER]));
}

static u64 common_divisor(u64 a, u64 b)
{
	while (b) {
		u64 rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static double load_of(const struct view *view, u64 value)
{
	u64 duration_ns = view->profile->info.duration_ns;

	return duration_ns ? (double)value * (double)view_unit_ns(view) / (double)duration_ns : 0;
}

/* Filters do not count here: a part of a run is measured against the whole of it. */
static void measure_side(struct comparison *comparison, enum side side)
{
	const struct view *view = &comparison->views[side];
	u64 stacks = 0, divisor = 0;

	table_for_each(const struct sample, sample, &view->profile->samples) {
		if (sample->metric != view->metric_index)
			continue;
		comparison->kept[side] += sample->value;
		divisor = common_divisor(sample->value, divisor);
		stacks++;
	}
	comparison->load[side] = load_of(view, comparison->kept[side]);
	/* Events, and stacks folded from perf's output, count each sample as its period. */
	comparison->sample_weight[side] =
		!view->metric.period_ns && stacks >= FEWEST_FOR_DIVISOR ? MAX(divisor, 1) : 1;
}

static u32 function_of(struct comparison *comparison, struct table *tallies,
		       const struct view *view, const struct label *label)
{
	string_id text = intern(&comparison->strings, view_string(view, label->text));
	u32 index = table_intern(tallies, &text, NULL);
	struct function_tally *tally = table_at(tallies, index);

	tally->enters_interrupts = is_interrupt_entry(view_string(view, label->name));
	if (label->module || !tally->function.module) {
		tally->function.module =
			intern(&comparison->strings, view_string(view, label->module));
		tally->function.kind = label->kind;
		tally->function.language = label->language;
		tally->function.unnamed = label->unnamed;
	}
	return index;
}

/* A sample belongs to its culprit or, if it has none, to its root. */
static void tally_side(struct comparison *comparison, struct table *tallies, enum side side)
{
	struct view *view = &comparison->views[side];
	AUTO_FREE u32 *functions = must_calloc(view->labels.len, sizeof(u32)); /* index + 1 */
	struct view_sample sample;

	for (u32 i = 0; i < view_size(view); i++) {
		u64 serial = (u64)i * SIDES + side + 1;
		bool in_interrupt = false;
		u32 culprit;

		if (!view_get(view, i, &sample))
			continue;
		comparison->total[side] += sample.value;
		culprit = culprit_level(view, &sample);
		for (u32 level = 0; sample.source && level < sample.own_depth; level++) {
			const struct label *label = view_label(view, sample.labels[level]);
			u32 *function = &functions[sample.labels[level]];
			struct function_tally *tally;

			if (!label_is_code(label) && level != culprit)
				continue;
			*function = *function ?: function_of(comparison, tallies, view, label) + 1;
			tally = table_at(tallies, *function - 1);
			in_interrupt |= tally->enters_interrupts;
			if (level == culprit && in_interrupt)
				tally->function.in_interrupts[side] += sample.value;
			if (level == culprit)
				tally->function.self[side] += sample.value;
			if (tally->last_sample != serial)
				tally->function.total[side] += sample.value;
			tally->last_sample = serial;
		}
	}
}

static double samples_in(const struct comparison *comparison, enum side side, u64 value)
{
	return (double)value / (double)comparison->sample_weight[side];
}

static double both_sides(const struct comparison *comparison, const u64 values[SIDES])
{
	return samples_in(comparison, BEFORE, values[BEFORE]) +
	       samples_in(comparison, AFTER, values[AFTER]);
}

static bool is_tested(const struct comparison *comparison, const struct function_change *function)
{
	return comparison->judged && both_sides(comparison, function->self) >= FEWEST_TESTED;
}

/* Whether most functions kept their share, and not their load, when the whole load changed. */
static bool moved_in_step(const struct comparison *comparison)
{
	double shift = log(comparison->load[AFTER] / comparison->load[BEFORE]);
	double totals = (double)comparison->kept[AFTER] / (double)comparison->kept[BEFORE];
	long votes = 0;

	if (fabs(shift) < log(SAME_LOAD))
		return false;
	vec_for_each(function, &comparison->functions) {
		const u64 *self = function->self;
		double share_shift;

		if (!self[BEFORE] || !self[AFTER] || !is_tested(comparison, function))
			continue;
		share_shift = log((double)self[AFTER] / (double)self[BEFORE] / totals);
		votes += fabs(share_shift) < fabs(share_shift + shift) ? 1 : -1;
	}
	return votes > 0;
}

static const struct runs *runs_of(const struct comparison *comparison, enum side side)
{
	return &comparison->views[side].profile->info.runs;
}

static double run_count(const struct comparison *comparison, enum side side)
{
	return MAX(runs_of(comparison, side)->count, 1);
}

/* The kernel's account leaves out descendants that nobody waited for, and stolen time. */
static bool is_measured(const struct comparison *comparison, enum side side)
{
	const struct view *view = &comparison->views[side];
	double cpu_ns = (double)runs_of(comparison, side)->cpu_ns * run_count(comparison, side);
	double expected;

	if (!cpu_ns || !view->metric.period_ns)
		return false;
	expected = cpu_ns / (double)view_unit_ns(view);
	return fabs((double)comparison_recorded(comparison, side) - expected) <=
	       ACCOUNT_SIGMAS * sqrt(expected) + ACCOUNT_SLACK * expected;
}

/* What one unit of a side's metric adds to the seconds of one run, or 0. */
static double unit_seconds(const struct comparison *comparison, enum side side)
{
	if (comparison->measured)
		return (double)runs_of(comparison, side)->cpu_ns / NS_PER_S /
		       (double)comparison_recorded(comparison, side);
	return (double)view_unit_ns(&comparison->views[side]) / NS_PER_S /
	       run_count(comparison, side);
}

static void measure_seconds(struct comparison *comparison)
{
	if (!view_unit_ns(&comparison->views[BEFORE]) || !view_unit_ns(&comparison->views[AFTER]))
		return;
	comparison->timed = true;
	comparison->measured = is_measured(comparison, BEFORE) && is_measured(comparison, AFTER);
	for (enum side side = BEFORE; side < SIDES; side++)
		comparison->seconds[side] =
			(double)comparison->total[side] * unit_seconds(comparison, side);
}

static bool has_loads(const struct comparison *comparison)
{
	return comparison->load[BEFORE] > 0 && comparison->load[AFTER] > 0;
}

/*
 * Whole runs of a command did the same work, however long that took. Of others, loads say more
 * than shares, unless more traffic or a crowded machine has moved them all.
 */
static enum normalisation suitable_normalisation(const struct comparison *comparison)
{
	if (runs_of(comparison, BEFORE)->count && runs_of(comparison, AFTER)->count)
		return BY_NOTHING;
	return has_loads(comparison) && !moved_in_step(comparison) ? BY_DURATION : BY_TOTALS;
}

static double scale_by(const struct comparison *comparison, enum normalisation normalisation,
		       enum side side)
{
	if (normalisation == BY_NOTHING)
		return comparison->timed ? unit_seconds(comparison, side)
					 : 1 / run_count(comparison, side);
	return (normalisation == BY_DURATION ? comparison->load[side] : 1) /
	       (double)comparison->kept[side];
}

static struct error *choose_scales(struct comparison *comparison)
{
	const struct view *views = comparison->views;

	if (comparison->asked == BY_DURATION && !has_loads(comparison))
		return error_new("%s does not give its values as time within a known duration; "
				 "give --normalize none or total",
				 side_name(comparison->load[BEFORE] > 0 ? AFTER : BEFORE));
	if (comparison->asked == BY_NOTHING &&
	    !view_unit_ns(&views[BEFORE]) != !view_unit_ns(&views[AFTER]))
		return error_new("%s does not say at what rate it was sampled; "
				 "record both in the same way, or give --normalize total",
				 side_name(view_unit_ns(&views[BEFORE]) ? AFTER : BEFORE));
	comparison->normalisation = comparison->asked == BY_CHOICE
					    ? suitable_normalisation(comparison)
					    : comparison->asked;
	for (enum side side = BEFORE; side < SIDES; side++)
		comparison->scale[side] = scale_by(comparison, comparison->normalisation, side);
	return NULL;
}

static double share_deviations(const struct comparison *comparison, const u64 values[SIDES])
{
	double hits[SIDES], trials[SIDES];

	for (enum side side = BEFORE; side < SIDES; side++) {
		hits[side] = samples_in(comparison, side, values[side]);
		trials[side] = samples_in(comparison, side, comparison->kept[side]);
	}
	return proportion_deviations(hits, trials, comparison->jitter);
}

/* The trials are the timer's ticks, on as many CPUs as the busier side needed. */
static double load_deviations(const struct comparison *comparison, const u64 values[SIDES])
{
	double cpus = ceil(fmax(comparison->load[BEFORE], comparison->load[AFTER]));
	double hits[SIDES], trials[SIDES];

	for (enum side side = BEFORE; side < SIDES; side++) {
		hits[side] = samples_in(comparison, side, values[side]);
		trials[side] = samples_in(comparison, side, comparison->kept[side]) * cpus /
			       comparison->load[side];
	}
	return proportion_deviations(hits, trials, comparison->jitter);
}

/* Merged runs average it out, and show whether this machine has more of it than most. */
static double run_jitter(const struct comparison *comparison)
{
	double variance = 0;

	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct runs *runs = runs_of(comparison, side);
		double seen = runs->cpu_ns ? (double)runs->deviation_ns / (double)runs->cpu_ns : 0;

		variance += pow(fmax(seen, RUN_JITTER / M_SQRT2), 2) / run_count(comparison, side);
	}
	return sqrt(variance);
}

/* Of what @values cost, in a run or in each second. @jitter is theirs, beside that of the run. */
static double cost_deviations(const struct comparison *comparison, enum normalisation basis,
			      const u64 values[SIDES], double jitter)
{
	double hits[SIDES], step[SIDES], recorded = 0, unsure = 1;

	for (enum side side = BEFORE; side < SIDES; side++) {
		hits[side] = samples_in(comparison, side, values[side]);
		step[side] =
			scale_by(comparison, basis, side) * (double)comparison->sample_weight[side];
		recorded += samples_in(comparison, side, comparison_recorded(comparison, side));
	}
	if (comparison->measured)
		unsure -= both_sides(comparison, values) / recorded;
	return amount_deviations(hits, step, unsure, hypot(jitter, comparison->run_jitter));
}

static double scaled_change(const struct comparison *comparison, const u64 values[SIDES])
{
	return comparison_scaled(comparison, AFTER, values[AFTER]) -
	       comparison_scaled(comparison, BEFORE, values[BEFORE]);
}

/*
 * A share is free of the run's jitter, and so the sharper test. But it also moves when another
 * function changes, so it counts only for a function whose change the total has followed.
 */
static double cost_evidence(const struct comparison *comparison, const u64 values[SIDES])
{
	double lost = fmax(comparison_lost_share(comparison, BEFORE),
			   comparison_lost_share(comparison, AFTER));
	double cost =
		cost_deviations(comparison, BY_NOTHING, values, hypot(comparison->jitter, lost));
	double share = share_deviations(comparison, values);

	if (share * cost > 0 &&
	    scaled_change(comparison, comparison->kept) / scaled_change(comparison, values) > 0.5)
		return fmax(fabs(cost), fabs(share));
	return fabs(cost);
}

/*
 * A busy machine lowers the load of all functions, and one that grows lowers the share of all
 * others. A function has itself changed only if its share and its load move the same way.
 */
static double load_evidence(const struct comparison *comparison, const u64 values[SIDES])
{
	double share = share_deviations(comparison, values);
	double load = load_deviations(comparison, values);

	return share * load > 0 && fabs(load) > NOISE_SIGMAS ? fabs(share) : 0;
}

/* By how many standard deviations @values have changed. */
static double evidence(const struct comparison *comparison, const u64 values[SIDES])
{
	switch (comparison->normalisation) {
	case BY_NOTHING:
		return cost_evidence(comparison, values);
	case BY_DURATION:
		return load_evidence(comparison, values);
	default:
		return fabs(share_deviations(comparison, values));
	}
}

bool comparison_is_noise(const struct comparison *comparison, const u64 values[SIDES])
{
	return comparison->judged && evidence(comparison, values) <= NOISE_SIGMAS;
}

/* One large change moves every share, but leaves the cost of the other functions as it was. */
static bool is_beyond_noise(const struct comparison *comparison, const u64 values[SIDES])
{
	if (comparison->normalisation == BY_NOTHING &&
	    cost_evidence(comparison, values) <= NOISE_SIGMAS)
		return false;
	return fabs(share_deviations(comparison, values)) > NOISE_SIGMAS;
}

/* Chance puts one function in twenty beyond the noise, and a change to the code a few more. */
static bool jitter_explains_most(const struct comparison *comparison)
{
	size_t large = 0, beyond = 0;

	vec_for_each(function, &comparison->functions) {
		if (both_sides(comparison, function->self) < FEWEST_FOR_JITTER)
			continue;
		large++;
		beyond += is_beyond_noise(comparison, function->self);
	}
	return beyond <= 2 + large / 16;
}

/* Two runs are all that there is, so the functions serve as each other's repetitions. */
static void estimate_jitter(struct comparison *comparison)
{
	comparison->run_jitter = run_jitter(comparison);
	comparison->jitter = LEAST_JITTER;
	while (comparison->jitter < MOST_JITTER && !jitter_explains_most(comparison))
		comparison->jitter = fmin(MOST_JITTER, comparison->jitter * 1.1);
}

/*
 * A weighted Bonferroni correction: the tests divide the chance of a false alarm among them by
 * their samples. A long tail of small functions then cannot hide a change in a large one.
 */
static void judge_functions(struct comparison *comparison)
{
	double all_tested = 0;

	vec_for_each(function, &comparison->functions) {
		if (is_tested(comparison, function))
			all_tested += both_sides(comparison, function->self);
	}
	vec_for_each(function, &comparison->functions) {
		double weight =
			fmin(LARGEST_WEIGHT, both_sides(comparison, function->self) / all_tested);

		function->change = scaled_change(comparison, function->self);
		function->p_value = NAN;
		if (!is_tested(comparison, function))
			continue;
		function->p_value =
			fmin(1, erfc(evidence(comparison, function->self) / M_SQRT2) / weight);
		function->significant = function->p_value < FALSE_ALARM_RATE;
		comparison->significant += function->significant;
		comparison->tested++;
	}
}

/* Shares cannot show a change that hits all functions alike, so auto falls back on loads. */
static void judge_total(struct comparison *comparison)
{
	const u64 *total = comparison->total;
	enum normalisation basis = comparison->normalisation;
	double before, after, deviations = 0;

	if (basis == BY_TOTALS && comparison->asked == BY_CHOICE && has_loads(comparison))
		basis = BY_DURATION;
	before = (double)total[BEFORE] * scale_by(comparison, basis, BEFORE);
	after = (double)total[AFTER] * scale_by(comparison, basis, AFTER);
	comparison->growth = after / before - 1;
	if (basis != BY_TOTALS)
		deviations = cost_deviations(comparison, basis, total, 0);
	else if (comparison_is_filtered(comparison))
		deviations = share_deviations(
			comparison, (u64[]){ MIN(total[BEFORE], comparison->kept[BEFORE]),
					     MIN(total[AFTER], comparison->kept[AFTER]) });
	comparison->total_significant = comparison->judged &&
					both_sides(comparison, total) >= FEWEST_TESTED &&
					fabs(deviations) > SIGNIFICANT_SIGMAS;
}

/* Of two equal changes, that of the smaller function is the likelier cause of the other. */
static double clarity(const struct comparison *comparison, const struct function_change *function)
{
	double size = comparison_scaled(comparison, BEFORE, function->self[BEFORE]) +
		      comparison_scaled(comparison, AFTER, function->self[AFTER]);

	return size > 0 ? fabs(function->change) / pow(size, 0.25) : -1;
}

static int compare_changes(const void *left, const void *right, void *comparison)
{
	const struct function_change *a = left, *b = right;
	double a_clarity = clarity(comparison, a), b_clarity = clarity(comparison, b);
	int order = COMPARE(b->significant, a->significant) ?: COMPARE(b_clarity, a_clarity);

	order = order ?: COMPARE(b->change, a->change);
	return order
		       ?: strcmp(comparison_string(comparison, a->text),
				 comparison_string(comparison, b->text));
}

struct error *comparison_init(struct comparison *comparison, const struct profile *before,
			      const struct profile *after, const struct view_options *options,
			      enum normalisation asked)
{
	struct table tallies = TABLE_OF(struct function_tally, function.module);

	*comparison = (struct comparison){ must_calloc(SIDES, sizeof(struct view)), asked };
	interner_init(&comparison->strings);
	for (enum side side = BEFORE; side < SIDES; side++) {
		TRY(view_init(&comparison->views[side], side == BEFORE ? before : after, options));
		measure_side(comparison, side);
		if (!comparison->kept[side])
			return error_new("%s has no samples to compare; record it again",
					 side_name(side));
	}
	TRY(check_units(comparison->views));
	comparison->judged =
		!strcmp(unit_of(comparison->views), UNIT_SAMPLES) ||
		(comparison->sample_weight[BEFORE] > 1 && comparison->sample_weight[AFTER] > 1);

	for (enum side side = BEFORE; side < SIDES; side++)
		tally_side(comparison, &tallies, side);
	table_for_each(struct function_tally, tally, &tallies)
		vec_push(&comparison->functions, tally->function);
	table_deinit(&tallies);
	measure_seconds(comparison);
	TRY(choose_scales(comparison));
	estimate_jitter(comparison);
	judge_functions(comparison);
	judge_total(comparison);
	vec_sort_with(&comparison->functions, compare_changes, comparison);
	return NULL;
}

void comparison_deinit(struct comparison *comparison)
{
	for (enum side side = BEFORE; comparison->views && side < SIDES; side++)
		view_deinit(&comparison->views[side]);
	free(comparison->views);
	interner_deinit(&comparison->strings);
	vec_deinit(&comparison->functions);
}
