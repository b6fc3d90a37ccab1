/* Which changes are more than chance and the jitter between runs explain. */
#include <math.h>

#include "model/comparison.h"
#include "model/g_test.h"

/* How often two runs of one workload may show any significant change at all. */
#define FALSE_ALARM_RATE 0.01
/* No function gets more of that rate, so that a large one's echo is not found before the cause. */
#define LARGEST_WEIGHT 0.2
/* Caches, clock speeds and neighbours change a function's cost between runs: one deviation. */
#define LEAST_JITTER 0.025
#define MOST_JITTER  0.15
/* They also change the cost of all functions alike: one deviation, between two single runs. */
#define RUN_JITTER 0.09
/* With this many samples, a function tells something of the jitter. */
#define FEWEST_FOR_JITTER 100
/* For a single test, this many standard deviations are still noise. */
#define NOISE_SIGMAS 2

static double share_deviations(const struct comparison *comparison, const u64 values[SIDES])
{
	double hits[SIDES], trials[SIDES];

	for (enum side side = BEFORE; side < SIDES; side++) {
		hits[side] = side_samples(comparison, side, values[side]);
		trials[side] = side_samples(comparison, side, comparison->kept[side]);
	}
	return proportion_deviations(hits, trials, comparison->jitter);
}

/* The trials are the timer's ticks, on as many CPUs as the busier side needed. */
static double load_deviations(const struct comparison *comparison, const u64 values[SIDES])
{
	double cpus = ceil(fmax(comparison->load[BEFORE], comparison->load[AFTER]));
	double hits[SIDES], trials[SIDES];

	for (enum side side = BEFORE; side < SIDES; side++) {
		hits[side] = side_samples(comparison, side, values[side]);
		trials[side] = side_samples(comparison, side, comparison->kept[side]) * cpus /
			       comparison->load[side];
	}
	return proportion_deviations(hits, trials, comparison->jitter);
}

/* Merged runs average it out, and show whether this machine has more of it than most. */
static double run_jitter(const struct comparison *comparison)
{
	double variance = 0;

	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct runs *runs = side_runs(comparison, side);
		double seen = runs->cpu_ns ? (double)runs->deviation_ns / (double)runs->cpu_ns : 0;

		variance +=
			pow(fmax(seen, RUN_JITTER / M_SQRT2), 2) / side_run_count(comparison, side);
	}
	return sqrt(variance);
}

/* Of what @values cost, in a run or in each second. @jitter is theirs, beside that of the run. */
static double cost_deviations(const struct comparison *comparison, enum normalisation basis,
			      const u64 values[SIDES], double jitter)
{
	double hits[SIDES], step[SIDES], recorded = 0, unsure = 1;

	for (enum side side = BEFORE; side < SIDES; side++) {
		hits[side] = side_samples(comparison, side, values[side]);
		step[side] = comparison_scale_by(comparison, basis, side) *
			     (double)comparison->sample_weight[side];
		recorded += side_samples(comparison, side, comparison_recorded(comparison, side));
	}
	if (comparison->measured)
		unsure -= samples_of_both(comparison, values) / recorded;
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
		if (samples_of_both(comparison, function->self) < FEWEST_FOR_JITTER)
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
		if (is_worth_testing(comparison, function))
			all_tested += samples_of_both(comparison, function->self);
	}
	vec_for_each(function, &comparison->functions) {
		double weight = fmin(LARGEST_WEIGHT,
				     samples_of_both(comparison, function->self) / all_tested);

		function->change = scaled_change(comparison, function->self);
		function->p_value = NAN;
		if (!is_worth_testing(comparison, function))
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
	before = (double)total[BEFORE] * comparison_scale_by(comparison, basis, BEFORE);
	after = (double)total[AFTER] * comparison_scale_by(comparison, basis, AFTER);
	comparison->growth = after / before - 1;
	if (basis != BY_TOTALS)
		deviations = cost_deviations(comparison, basis, total, 0);
	else if (comparison_is_filtered(comparison))
		deviations = share_deviations(
			comparison, (u64[]){ MIN(total[BEFORE], comparison->kept[BEFORE]),
					     MIN(total[AFTER], comparison->kept[AFTER]) });
	comparison->total_significant = comparison->judged &&
					samples_of_both(comparison, total) >= FEWEST_TESTED &&
					fabs(deviations) > SIGNIFICANT_SIGMAS;
}

void comparison_judge(struct comparison *comparison)
{
	estimate_jitter(comparison);
	judge_functions(comparison);
	judge_total(comparison);
}
