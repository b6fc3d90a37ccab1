#include "model/comparison.h"

#include <math.h>

#include "base/clock.h"
#include "model/culprit.h"

/* How often two runs of one workload may show any significant change at all. */
#define FALSE_ALARM_RATE 0.01
/* No function gets more of that rate, so that a large one's echo is not found before the cause. */
#define LARGEST_WEIGHT 0.2
/* Caches, clock speeds and neighbours change a function's cost between runs: one deviation. */
#define LEAST_JITTER 0.025
#define MOST_JITTER  0.15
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
	u64 unit_ns = view_is_in_microseconds(view) ? NS_PER_US : view->metric.period_ns;
	u64 duration_ns = view->profile->info.duration_ns;

	return duration_ns ? (double)value * (double)unit_ns / (double)duration_ns : 0;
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

	if (label->module || !tally->function.module) {
		tally->function.module =
			intern(&comparison->strings, view_string(view, label->module));
		tally->function.kind = label->kind;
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
		u32 culprit;

		if (!view_get(view, i, &sample))
			continue;
		comparison->total[side] += sample.value;
		culprit = culprit_level(view, &sample);
		for (u32 level = sample.depth; sample.source && level--;) {
			const struct label *label = view_label(view, sample.labels[level]);
			u32 *function = &functions[sample.labels[level]];
			struct function_tally *tally;

			if (!label_is_code(label) && level != culprit)
				continue;
			*function = *function ?: function_of(comparison, tallies, view, label) + 1;
			tally = table_at(tallies, *function - 1);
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

/* Loads say more than shares, unless more traffic or a crowded machine has moved them all. */
static void choose_scales(struct comparison *comparison)
{
	const double *load = comparison->load;
	bool by_duration = load[BEFORE] > 0 && load[AFTER] > 0 && !moved_in_step(comparison);

	comparison->normalisation = by_duration ? BY_DURATION : BY_TOTALS;
	for (enum side side = BEFORE; side < SIDES; side++)
		comparison->scale[side] =
			(by_duration ? load[side] : 1) / (double)comparison->kept[side];
}

static double log_likelihood(double hits, double trials)
{
	if (hits <= 0 || hits >= trials)
		return 0;
	return hits * log(hits / trials) + (trials - hits) * log1p(-hits / trials);
}

/*
 * How many standard deviations lie between two proportions; negative if AFTER's is the lower.
 * It is a G-test, which holds up where counts are small and the sides unequal. The variance of
 * the jitter is added to that of sampling, so that no number of samples makes a wobble significant.
 */
static double deviations(const double hits[SIDES], const double trials[SIDES], double jitter)
{
	double all_hits = hits[BEFORE] + hits[AFTER], all_trials = trials[BEFORE] + trials[AFTER];
	double pooled = all_hits / all_trials, spread = pooled * (1 - pooled);
	double sampling = 1 / trials[BEFORE] + 1 / trials[AFTER];
	double dispersion = 1 + jitter * jitter * spread / sampling;
	double difference = hits[AFTER] / trials[AFTER] - hits[BEFORE] / trials[BEFORE];
	double correction = copysign(0.5, difference), g; /* for continuity */

	if (fabs(hits[AFTER] - pooled * trials[AFTER]) <= 0.5)
		return 0;
	g = 2 * (log_likelihood(hits[BEFORE] + correction, trials[BEFORE]) +
		 log_likelihood(hits[AFTER] - correction, trials[AFTER]) -
		 log_likelihood(all_hits, all_trials));
	return copysign(sqrt(fmax(g, 0) / dispersion), difference);
}

static double share_deviations(const struct comparison *comparison, const u64 values[SIDES])
{
	double hits[SIDES], trials[SIDES];

	for (enum side side = BEFORE; side < SIDES; side++) {
		hits[side] = samples_in(comparison, side, values[side]);
		trials[side] = samples_in(comparison, side, comparison->kept[side]);
	}
	return deviations(hits, trials, comparison->jitter);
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
	return deviations(hits, trials, comparison->jitter);
}

/*
 * A busy machine lowers the load of all functions, and one that grows lowers the share of all
 * others. A function has itself changed only if its share and its load move the same way.
 */
static double evidence(const struct comparison *comparison, const u64 values[SIDES])
{
	double share = share_deviations(comparison, values), load;

	if (comparison->normalisation == BY_TOTALS)
		return fabs(share);
	load = load_deviations(comparison, values);
	return share * load > 0 && fabs(load) > NOISE_SIGMAS ? fabs(share) : 0;
}

bool comparison_is_noise(const struct comparison *comparison, const u64 values[SIDES])
{
	return comparison->judged && evidence(comparison, values) <= NOISE_SIGMAS;
}

/* Chance puts one function in twenty beyond the noise, and a change to the code a few more. */
static bool jitter_explains_most(const struct comparison *comparison)
{
	size_t large = 0, beyond = 0;

	vec_for_each(function, &comparison->functions) {
		if (both_sides(comparison, function->self) < FEWEST_FOR_JITTER)
			continue;
		large++;
		beyond += fabs(share_deviations(comparison, function->self)) > NOISE_SIGMAS;
	}
	return beyond <= 2 + large / 16;
}

/* Two runs are all that there is, so the functions serve as each other's repetitions. */
static void estimate_jitter(struct comparison *comparison)
{
	comparison->jitter = LEAST_JITTER;
	while (comparison->jitter < MOST_JITTER && !jitter_explains_most(comparison))
		comparison->jitter = fmin(MOST_JITTER, comparison->jitter * 1.1);
}

/*
 * A weighted Bonferroni correction: the tests divide the chance of a false alarm among them by
 * their samples. A long tail of small functions then cannot hide a change in a large one.
 */
static void judge(struct comparison *comparison)
{
	double all_tested = 0;

	vec_for_each(function, &comparison->functions) {
		if (is_tested(comparison, function))
			all_tested += both_sides(comparison, function->self);
	}
	vec_for_each(function, &comparison->functions) {
		double weight =
			fmin(LARGEST_WEIGHT, both_sides(comparison, function->self) / all_tested);

		function->change = comparison_scaled(comparison, AFTER, function->self[AFTER]) -
				   comparison_scaled(comparison, BEFORE, function->self[BEFORE]);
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
			      const struct profile *after, const struct view_options *options)
{
	struct table tallies = TABLE_OF(struct function_tally, function.module);

	*comparison = (struct comparison){ .views = must_calloc(SIDES, sizeof(struct view)) };
	interner_init(&comparison->strings);
	for (enum side side = BEFORE; side < SIDES; side++) {
		TRY(view_init(&comparison->views[side], side == BEFORE ? before : after, options));
		measure_side(comparison, side);
		if (!comparison->kept[side])
			return error_new("%s has no samples to compare; record it again",
					 side == BEFORE ? "BEFORE" : "AFTER");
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
	choose_scales(comparison);
	estimate_jitter(comparison);
	judge(comparison);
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
