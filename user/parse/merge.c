#include "parse/merge.h"

#include <stdio.h>

#include "base/log.h"
#include "model/sum.h"

/* sample.value holds billionths. */
#define FRACTIONS TABLE_OF(struct sample, value)

void merge_init(struct merge *merge)
{
	*merge = (struct merge){ .profile = profile_create(), .fractions = FRACTIONS };
}

void merge_deinit(struct merge *merge)
{
	profile_destroy(merge->profile);
	free(merge->first_name);
	vec_deinit(&merge->spans);
	vec_deinit(&merge->plain_locations);
	table_deinit(&merge->fractions);
}

/* "page-faults in events and off-cpu in microseconds". The caller frees it. */
static char *describe(const struct profile *profile, const struct metric *metrics, size_t count)
{
	char *text = must_strdup("");

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *before = text;

		text = must_asprintf("%s%s%s in %s", before, i ? " and " : "",
				     profile_string(profile, metrics[i].name),
				     profile_string(profile, metrics[i].unit));
	}
	return text;
}

static void note_rates(struct merge *merge, const struct metric *metrics, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		u64 known = merge->profile->metrics.items[merge->metric_of[i]].period_ns;

		merge->period_of[i] = metrics[i].period_ns;
		merge->rates_differ |=
			known && metrics[i].period_ns && known != metrics[i].period_ns;
	}
}

static void note_time(struct merge *merge, const struct run_info *info)
{
	merge->untimed |= !info->duration_ns;
	if (info->start_ns)
		vec_push(&merge->spans, { info->start_ns, info->start_ns + info->duration_ns });
	else
		merge->undated_ns += info->duration_ns;
}

struct error *merge_begin(struct merge *merge, const struct run_info *info,
			  const struct metric *metrics, size_t count)
{
	struct profile *profile = merge->profile;

	if (!merge->files)
		merge->first_name = must_strdup(merge->name);
	if (!sum_begin_part(profile, info, metrics, count, merge->metric_of)) {
		AUTO_FREE char *ours = describe(profile, metrics, count);
		AUTO_FREE char *theirs =
			describe(profile, profile->metrics.items, profile->metrics.len);

		return error_new("it has %s, but %s has %s; different units cannot be merged, "
				 "so report them apart",
				 ours, merge->first_name, theirs);
	}
	note_rates(merge, metrics, count);
	note_time(merge, info);
	merge->files++;
	merge->has_samples = false;
	return NULL;
}

static struct error *add_to_total(struct merge *merge, u32 index, u64 value)
{
	u32 metric = merge->metric_of[index];

	/* Half of what pprof can hold, which leaves room for the fractions. */
	if (value > INT64_MAX / 2 - merge->totals[metric])
		return error_new(
			"the counts add up to more than the limit of 2^62; scale them down");
	merge->totals[metric] += value;
	merge->has_samples = true;
	if (merge->period_of[index]) {
		merge->timed_ns[metric] += (double)value * (double)merge->period_of[index];
		merge->timed_value[metric] += (double)value;
	}
	return NULL;
}

struct error *merge_sample(struct merge *merge, struct sample sample, u32 billionths)
{
	TRY(add_to_total(merge, sample.metric, sample.value));
	sample.metric = merge->metric_of[sample.metric];
	profile_add_sample(merge->profile, sample);
	if (billionths)
		((struct sample *)table_insert(&merge->fractions, &sample, NULL))->value +=
			billionths;
	return NULL;
}

struct error *merge_lost(struct merge *merge, u32 metric, u64 value)
{
	TRY(add_to_total(merge, metric, value));
	merge->profile->metrics.items[merge->metric_of[metric]].lost += value;
	return NULL;
}

static int largest_remainder_first(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;

	return COMPARE(b->value % WHOLE_COUNT, a->value % WHOLE_COUNT) ?: memcmp(a, b, sizeof(*a));
}

/* Rounds so that the total stays right: the largest remainders go up. */
static void settle_fractions(struct merge *merge)
{
	struct table *fractions = &merge->fractions;
	u64 remainders = 0, spare;

	table_for_each(struct sample, sample, fractions)
		remainders += sample->value % WHOLE_COUNT;
	spare = (remainders + WHOLE_COUNT / 2) / WHOLE_COUNT;
	if (fractions->len)
		qsort(fractions->entries, fractions->len, fractions->entry_size,
		      largest_remainder_first);
	table_for_each(struct sample, sample, fractions) {
		sample->value = sample->value / WHOLE_COUNT + (spare != 0);
		spare -= spare != 0;
		profile_add_sample(merge->profile, *sample);
	}
	table_deinit(fractions);
	if (remainders)
		log_warning("fractional counts are rounded so that the total stays right; "
			    "multiply them first to keep more detail");
}

/* Time that several files cover counts once. */
static void settle_times(struct merge *merge)
{
	struct run_info *info = &merge->profile->info;
	u64 covered_until = 0;

	vec_sort(&merge->spans, compare_leading_u64);
	info->start_ns = merge->spans.len ? merge->spans.items[0].start_ns : 0;
	info->duration_ns = merge->undated_ns;
	vec_for_each(span, &merge->spans) {
		if (span->end_ns > covered_until)
			info->duration_ns += span->end_ns - MAX(span->start_ns, covered_until);
		covered_until = MAX(covered_until, span->end_ns);
	}
	if (merge->untimed)
		info->duration_ns = 0;
}

struct profile *merge_finish(struct merge *merge)
{
	struct profile *profile = merge->profile;

	settle_fractions(merge);
	settle_times(merge);
	if (merge->rates_differ) {
		log_warning("the files were sampled at different rates, so the faster weigh more");
		for (size_t i = 0; i < profile->metrics.len; i++)
			if (merge->timed_value[i])
				profile->metrics.items[i].period_ns =
					(u64)(merge->timed_ns[i] / merge->timed_value[i]);
	}
	if (!profile->samples.len && !profile->info.why_empty)
		profile->info.why_empty = profile_intern(profile, "the input has none");
	merge->profile = NULL;
	return profile;
}

bool is_stand_in_name(const char *text)
{
	const char *plus = strrchr(text, '+');

	if (plus && !strncmp(plus, "+0x", 3) && plus[3])
		return !plus[3 + strspn(plus + 3, "0123456789abcdef")];
	return !strcmp(text, UNKNOWN_NAME);
}
