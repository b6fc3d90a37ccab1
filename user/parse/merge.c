#include "parse/merge.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "model/pid_sets.h"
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
	vec_deinit(&merge->chosen_tasks);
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
	if (!info->start_ns) {
		merge->undated_ns += info->duration_ns;
		return;
	}
	vec_push(&merge->spans, { info->start_ns, info->start_ns + info->duration_ns });
	merge->window.start_ns = MIN(merge->window.start_ns ?: UINT64_MAX, merge->span.start_ns);
	merge->window.end_ns = MAX(merge->window.end_ns, merge->span.end_ns);
}

/* The first step whose middle is not before @time_ns. */
static u64 step_from(const struct timeline *timeline, u64 time_ns)
{
	u64 offset = MIN(MAX(time_ns, timeline->start_ns), timeline->end_ns) - timeline->start_ns;
	u64 step = offset / timeline->step_ns;

	return step + (middle_of(timeline_span(timeline, step)) < time_ns);
}

static u64 start_of_step(const struct timeline *timeline, u64 step)
{
	return timeline->start_ns +
	       MIN(step * timeline->step_ns, timeline->end_ns - timeline->start_ns);
}

/* Has @info describe only the steps in the range. False if there are none. */
static bool cut_to_range(struct merge *merge, struct run_info *info)
{
	struct time_span wanted = range_span(&merge->choice.range);
	struct timeline *timeline = &info->timeline;
	u64 start = start_of_step(timeline, step_from(timeline, wanted.start_ns));
	u64 end = start_of_step(timeline, step_from(timeline, wanted.end_ns));

	merge->span = (struct time_span){ start, MAX(start, end) };
	merge->share_kept = (double)(merge->span.end_ns - start) /
			    (double)(timeline->end_ns - timeline->start_ns);
	if (merge->share_kept < 1) {
		info->start_ns = start;
		info->duration_ns = (u64)((double)info->duration_ns * merge->share_kept);
		info->extent = EXTENT_PERIOD;
	}
	timeline->start_ns = start;
	timeline->end_ns = end;
	return start < end;
}

/* To three digits, and no finer than the daemon can keep time. */
static u64 length_as_asked(u64 ns)
{
	u64 unit = 10 * NS_PER_MS;

	while (ns / unit >= 1000)
		unit *= 10;
	return MAX((ns + unit / 2) / unit, 1) * unit;
}

static bool choose_times(struct merge *merge, struct run_info *info)
{
	merge->timeline = info->timeline;
	merge->span = (struct time_span){ info->start_ns, info->start_ns + info->duration_ns };
	merge->share_kept = 1;
	if (info->timeline.step_ns && !cut_to_range(merge, info))
		return false;
	if (!info->timeline.step_ns && merge->is_interval && info->duration_ns &&
	    merge->span.end_ns <= INT64_MAX)
		info->timeline = (struct timeline){ merge->span.start_ns, merge->span.end_ns,
						    length_as_asked(info->duration_ns) };
	if (merge->choice.drops_timeline)
		info->timeline = (struct timeline){ 0 };
	return true;
}

static void flush_samples(struct merge *merge)
{
	timeline_add_batch(merge->profile, merge->batch, merge->batched);
	merge->batched = 0;
}

struct error *merge_begin(struct merge *merge, const struct run_info *whole,
			  const struct metric *metrics, size_t count)
{
	struct profile *profile = merge->profile;
	struct run_info kept = *whole, *info = &kept;

	flush_samples(merge);
	merge->is_passed_over = !choose_times(merge, info);
	if (merge->is_passed_over)
		return NULL;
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
	merge->cut_off_ns += whole->duration_ns - MIN(info->duration_ns, whole->duration_ns);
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
	if (merge->period_of[index]) {
		merge->timed_ns[metric] += (double)value * (double)merge->period_of[index];
		merge->timed_value[metric] += (double)value;
	}
	return NULL;
}

static bool is_chosen(struct merge *merge, u32 task)
{
	byte_vec *chosen = &merge->chosen_tasks;

	while (chosen->len <= task) {
		vec_push(chosen, selection_has(&merge->choice.tasks, merge->profile,
					       profile_task(merge->profile, chosen->len)));
		merge->has_chosen_task |= vec_last(chosen);
	}
	return chosen->items[task];
}

/* Waits keep their threads, for it is thread by thread that they are judged to be idle. */
static u32 add_task(struct merge *merge, const struct read_sample *read)
{
	struct profile *profile = merge->profile;
	struct task task = read->task;

	merge->is_pooling |= merge->choice.may_pool &&
			     MAX(profile->samples.len, profile->tasks.len) >= POOLING_SIZE;
	if (merge->is_pooling && task.pid && read->sample.state == STATE_RUNNING) {
		task.pid = task.tid = 0;
		task.is_pool = true;
	}
	return profile_add_task(profile, task);
}

struct error *merge_sample(struct merge *merge, const struct read_sample *read)
{
	const struct timeline *timeline = &merge->timeline;
	struct sample sample = read->sample;
	struct time_span span = merge->span;

	merge->has_samples = true;
	sample.task = add_task(merge, read);
	if (timeline->step_ns)
		span = timeline_span(timeline,
				     (MAX(read->time_ns, timeline->start_ns) - timeline->start_ns) /
					     timeline->step_ns);
	if (merge->is_passed_over || !is_chosen(merge, sample.task) ||
	    (timeline->step_ns && !range_has_step(&merge->choice.range, span)))
		return NULL;
	TRY(add_to_total(merge, sample.metric, sample.value));
	sample.metric = merge->metric_of[sample.metric];
	if (sample.value && profile_task(merge->profile, sample.task)->is_pool)
		pid_sets_add(&merge->profile->pooled_pids, pool_set(sample.task, sample.metric),
			     read->task.pid);
	merge->batch[merge->batched++] = (struct timed_sample){ sample, read->waits, span };
	if (merge->batched == TABLE_BATCH)
		flush_samples(merge);
	if (read->billionths)
		((struct sample *)table_insert(&merge->fractions, &sample, NULL))->value +=
			read->billionths;
	return NULL;
}

/* Nobody knows when they were lost, or whose they were. */
struct error *merge_lost(struct merge *merge, u32 metric, u64 value)
{
	merge->has_samples = true;
	if (merge->is_passed_over)
		return NULL;
	if (merge->share_kept < 1)
		value = (u64)ceil((double)value * merge->share_kept);
	if (selection_is_set(&merge->choice.tasks)) {
		merge->may_have_lost_chosen |= value != 0;
		return NULL;
	}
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
	info->cut_off_ns = merge->cut_off_ns;
}

struct profile *merge_finish(struct merge *merge)
{
	struct profile *profile = merge->profile;

	flush_samples(merge);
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
