/* Puts the two sides of a comparison on one scale. */
#include <math.h>

#include "model/comparison.h"

/* Samples agree with the kernel's account of CPU time within these, or they saw other processes. */
#define ACCOUNT_SIGMAS 3
#define ACCOUNT_SLACK  0.05
/* Runs whose loads are closer than this ratio were equally busy. */
#define SAME_LOAD 1.02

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

		if (!self[BEFORE] || !self[AFTER] || !is_worth_testing(comparison, function))
			continue;
		share_shift = log((double)self[AFTER] / (double)self[BEFORE] / totals);
		votes += fabs(share_shift) < fabs(share_shift + shift) ? 1 : -1;
	}
	return votes > 0;
}

/* The kernel's account leaves out descendants that nobody waited for, and stolen time. */
static bool is_measured(const struct comparison *comparison, enum side side)
{
	const struct view *view = &comparison->views[side];
	double cpu_ns =
		(double)side_runs(comparison, side)->cpu_ns * side_run_count(comparison, side);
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
		return (double)side_runs(comparison, side)->cpu_ns / NS_PER_S /
		       (double)comparison_recorded(comparison, side);
	return (double)view_unit_ns(&comparison->views[side]) / NS_PER_S /
	       side_run_count(comparison, side);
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

/*
 * Whole runs of a command did the same work, however long that took. Of others, loads say more
 * than shares, unless more traffic or a crowded machine has moved them all.
 */
static enum normalisation suitable_normalisation(const struct comparison *comparison)
{
	if (side_runs(comparison, BEFORE)->count && side_runs(comparison, AFTER)->count)
		return BY_NOTHING;
	return has_loads(comparison) && !moved_in_step(comparison) ? BY_DURATION : BY_TOTALS;
}

double comparison_scale_by(const struct comparison *comparison, enum normalisation normalisation,
			   enum side side)
{
	if (normalisation == BY_NOTHING)
		return comparison->timed ? unit_seconds(comparison, side)
					 : 1 / side_run_count(comparison, side);
	return (normalisation == BY_DURATION ? comparison->load[side] : 1) /
	       (double)comparison->kept[side];
}

struct error *comparison_choose_scales(struct comparison *comparison)
{
	const struct view *views = comparison->views;

	measure_seconds(comparison);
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
		comparison->scale[side] =
			comparison_scale_by(comparison, comparison->normalisation, side);
	return NULL;
}
