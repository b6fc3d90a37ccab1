#include "model/comparison.h"

#include <math.h>

#include "model/culprit.h"
#include "model/kernel_frames.h"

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
	TRY(comparison_choose_scales(comparison));
	comparison_judge(comparison);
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
