#include "model/moments.h"

#include <math.h>

#include "base/clock.h"
#include "model/timeline.h"
#include "model/traits.h"

/* Only the heaviest functions are followed: as many as make this many values. */
#define MOST_CELLS	 (1U << 20)
#define MOST_OUTSTANDING 16
/* A moment has this many times the function's mean, and adds this share of the usual load. */
#define HEIGHT	  2
#define RELEVANCE 0.2
/* That chance alone gives a profile any moment; or one more to a function that has some. */
#define FALSE_ALARM  0.001
#define FALSE_REPEAT 0.1
/* A callee that is nearly as clear as its caller says more. */
#define NEARLY 0.8
/* Waits are timed, not sampled. So much of them counts as one observation. */
#define MICROSECONDS_PER_OBSERVATION 10000

struct candidate {
	string_id function;
	u32 level;	 /* at which it was last seen */
	u32 last_sample; /* that it had, plus 1 */
	bool is_users;
	u64 *values; /* for each step */
	double clarity;
};

struct finder {
	struct view *view;
	const struct timeline *timeline;
	u32 steps;
	double covered_steps; /* without the gaps between files */
	double observation;   /* what one adds to a value */
	double least_excess;  /* in each step of a moment */
	double threshold;
	VEC(struct candidate) candidates;
	u32 *candidate_of; /* for each string of the view; index + 1 */
	u64 *cells;
	bool *is_claimed; /* for each step, by a function that stands out */
};

static int heaviest_total_first(const void *left, const void *right)
{
	const struct ranked_function *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: COMPARE(b->self, a->self);
}

static void choose_candidates(struct finder *finder, const struct ranking *ranking)
{
	VEC(struct ranked_function) functions = { 0 };

	vec_append(&functions, ranking->functions.items, ranking->functions.len);
	vec_sort(&functions, heaviest_total_first);
	functions.len = MIN(functions.len, MOST_CELLS / finder->steps);
	finder->cells = must_calloc(functions.len * finder->steps, sizeof(*finder->cells));
	finder->candidate_of = must_calloc(interner_count(&finder->view->strings), sizeof(u32));
	vec_for_each(function, &functions) {
		if (finder->candidate_of[function->text] || function->is_dull)
			continue;
		vec_push(&finder->candidates,
			 { function->text,
			   .values = finder->cells + finder->candidates.len * finder->steps });
		finder->candidate_of[function->text] = finder->candidates.len;
	}
	vec_deinit(&functions);
}

static void add_stack(struct finder *finder, const struct view_sample *stack, u32 index, u32 step,
		      u64 value)
{
	for (u32 level = 0; level < stack->own_depth; level++) {
		const struct label *label = view_label(finder->view, stack->labels[level]);
		u32 number = label_is_code(label) ? finder->candidate_of[label->text] : 0;
		struct candidate *candidate = number ? &finder->candidates.items[number - 1] : NULL;

		if (!candidate || candidate->last_sample == index + 1 ||
		    (traits_at(finder->view, stack, level) & TRAIT_BOILERPLATE))
			continue;
		candidate->last_sample = index + 1;
		candidate->level = level;
		candidate->is_users = label->kind != LABEL_KERNEL && !label->unnamed &&
				      !(traits_at(finder->view, stack, level) & TRAIT_LIBRARY);
		candidate->values[step] += value;
	}
}

static void sum_steps(struct finder *finder, u64 *load)
{
	const struct profile *profile = finder->view->profile;
	u64 smallest = UINT64_MAX;
	struct view_sample stack;

	for (u32 i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		u32 step = timeline_shown_step(finder->timeline, sample);

		if (!view_get(finder->view, view_index_of(finder->view, i), &stack))
			continue;
		load[step] += sample->value;
		smallest = MIN(smallest, sample->value);
		add_stack(finder, &stack, i, step, sample->value);
	}
	finder->observation = view_is_in_microseconds(finder->view) ? MICROSECONDS_PER_OBSERVATION
			      : finder->view->metric.period_ns	    ? 1
								    : (double)smallest;
}

/* On a large machine, or beside an idle pool, one thread's worth is load enough. */
static void set_bars(struct finder *finder, const struct ranking *ranking)
{
	const struct view *view = finder->view;
	double step_ns = (double)finder->timeline->step_ns;
	double unit_ns = (double)view_unit_ns(view);

	finder->covered_steps = (double)view->profile->info.duration_ns / step_ns;
	if (finder->covered_steps < 1 || finder->covered_steps > finder->steps)
		finder->covered_steps = finder->steps;
	finder->least_excess = RELEVANCE * fmin((double)ranking->kept / finder->covered_steps,
						unit_ns ? step_ns / unit_ns : INFINITY);
	finder->threshold =
		log((double)finder->steps * (double)(finder->candidates.len + 1) / FALSE_ALARM);
}

static u64 sum_of(const u64 *values, struct steps steps)
{
	u64 sum = 0;

	for (u32 step = steps.first; step <= steps.last; step++)
		sum += values[step];
	return sum;
}

/* Takes the steps off either end that have less than @share of the highest. */
static struct steps trimmed(const u64 *values, struct steps steps, double share)
{
	u64 highest = 0;

	for (u32 step = steps.first; step <= steps.last; step++)
		highest = MAX(highest, values[step]);
	while ((double)values[steps.first] < share * (double)highest)
		steps.first++;
	while ((double)values[steps.last] < share * (double)highest)
		steps.last--;
	return steps;
}

/* What a function's steps are held against. */
struct bar {
	double usual; /* in a step */
	double threshold;
};

/* Minus the logarithm of a bound on the chance that a steady function gets so much; or 0. */
static double clarity_of(const struct finder *finder, const u64 *values, struct steps steps,
			 struct bar bar)
{
	double length = steps.last - steps.first + timeline_stretch(finder->timeline, steps.last);
	double seen = (double)sum_of(values, steps), expected = bar.usual * length;
	double clarity = (seen * log(seen / expected) - seen + expected) / finder->observation;

	for (u32 step = steps.first; step <= steps.last; step++)
		if (finder->is_claimed[step])
			return 0;
	return clarity >= bar.threshold && seen - expected >= finder->least_excess * length
		       ? clarity
		       : 0;
}

static double mean_of(const struct finder *finder, const u64 *values)
{
	return (double)sum_of(values, (struct steps){ 0, finder->steps - 1 }) /
	       finder->covered_steps;
}

/* Returns the clarity of all its moments, and adds them to @found unless that is NULL. */
static double find_moments(const struct finder *finder, const u64 *values, struct bar bar,
			   struct outstanding *found)
{
	double height = HEIGHT * mean_of(finder, values), all = 0;

	for (u32 step = 0; step < finder->steps && height > 0; step++) {
		struct steps high = { step, step };
		double clarity;

		if ((double)values[step] < height)
			continue;
		while (step + 1 < finder->steps && (double)values[step + 1] >= height)
			high.last = ++step;
		high = trimmed(values, high, 0.5);
		clarity = clarity_of(finder, values, high, bar);
		all += clarity;
		if (clarity && found)
			vec_push(&found->moments, { high, sum_of(values, high) });
	}
	return all;
}

static struct bar first_bar(const struct finder *finder, const u64 *values)
{
	return (struct bar){ mean_of(finder, values), finder->threshold };
}

/* A function that has one moment is no longer one of many, and its usual steps are the low ones. */
static struct bar bar_for_repeats(const struct finder *finder, const u64 *values)
{
	double mean = mean_of(finder, values), low = finder->observation;

	for (u32 step = 0; step < finder->steps; step++)
		low += fmin((double)values[step], HEIGHT * mean);
	return (struct bar){ fmin(low / finder->covered_steps, mean),
			     log(finder->steps / FALSE_REPEAT) };
}

static const struct candidate *find_clearest(struct finder *finder)
{
	const struct candidate *best = NULL;
	double clearest = 0;

	vec_for_each(candidate, &finder->candidates) {
		if (candidate->clarity)
			candidate->clarity =
				find_moments(finder, candidate->values,
					     first_bar(finder, candidate->values), NULL);
		clearest = fmax(clearest, candidate->clarity);
	}
	vec_for_each(candidate, &finder->candidates)
		if (candidate->clarity && candidate->clarity >= NEARLY * clearest &&
		    (!best || (COMPARE(candidate->is_users, best->is_users)
				       ?: COMPARE(candidate->level, best->level)) > 0))
			best = candidate;
	return best;
}

/* Each moment is told once, so it takes its steps from all other functions. */
static struct outstanding claim(struct finder *finder, const struct candidate *candidate)
{
	struct outstanding found = { candidate->function };
	u64 largest = 0;

	find_moments(finder, candidate->values, bar_for_repeats(finder, candidate->values), &found);
	vec_for_each(moment, &found.moments) {
		for (u32 step = moment->steps.first; step <= moment->steps.last; step++)
			finder->is_claimed[step] = true;
		found.value += moment->value;
		if (moment->value > largest)
			found.best = trimmed(candidate->values, moment->steps, 0.9);
		largest = MAX(largest, moment->value);
	}
	return found;
}

void history_init(struct history *history, struct view *view, const struct ranking *ranking)
{
	const struct timeline *timeline = &view->profile->info.timeline;
	struct finder finder = { view, timeline, timeline_steps(timeline) };
	const struct candidate *clearest;

	*history = (struct history){ 0 };
	if (!finder.steps)
		return;
	memset(vec_extend(&history->load, finder.steps), 0, finder.steps * sizeof(u64));
	finder.is_claimed = must_calloc(finder.steps, sizeof(*finder.is_claimed));
	choose_candidates(&finder, ranking);
	sum_steps(&finder, history->load.items);
	set_bars(&finder, ranking);
	vec_for_each(candidate, &finder.candidates)
		candidate->clarity = INFINITY;
	while (history->outstanding.len < MOST_OUTSTANDING && (clearest = find_clearest(&finder)))
		vec_push(&history->outstanding, claim(&finder, clearest));
	vec_deinit(&finder.candidates);
	free(finder.candidate_of);
	free(finder.cells);
	free(finder.is_claimed);
}

void history_deinit(struct history *history)
{
	vec_for_each(outstanding, &history->outstanding)
		vec_deinit(&outstanding->moments);
	vec_deinit(&history->outstanding);
	vec_deinit(&history->load);
}
