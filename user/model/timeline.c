#include "model/timeline.h"

/* Memory is not worth a timeline of fewer steps. */
#define FEWEST_STEPS 16
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

typedef unsigned __int128 u128;

struct time_span timeline_span(const struct timeline *timeline, u64 step)
{
	u64 length = timeline->end_ns - timeline->start_ns;
	u64 from = (u64)MIN((u128)step * timeline->step_ns, length - 1);

	return (struct time_span){ timeline->start_ns + from,
				   timeline->start_ns + from +
					   MIN(timeline->step_ns, length - from) };
}

u32 timeline_steps(const struct timeline *timeline)
{
	u64 length = timeline->end_ns - timeline->start_ns;

	return timeline->step_ns ? MAX((length + timeline->step_ns / 2) / timeline->step_ns, 1) : 0;
}

struct time_span timeline_shown_span(const struct timeline *timeline, u32 step)
{
	struct time_span span = timeline_span(timeline, step);

	if (step + 1 == timeline_steps(timeline))
		span.end_ns = timeline->end_ns;
	return span;
}

double timeline_stretch(const struct timeline *timeline, u32 step)
{
	struct time_span span = timeline_shown_span(timeline, step);

	return (double)MAX(span.end_ns - span.start_ns, timeline->step_ns) /
	       (double)timeline->step_ns;
}

/*
 * Each step gets its share of the value. The point at which shares are rounded up differs from one
 * sample to the next, so that small values too are spread evenly.
 */
static void spread(struct profile *profile, struct sample sample, struct waits waits,
		   struct time_span span)
{
	const struct timeline *timeline = &profile->info.timeline;
	u64 start = MIN(MAX(span.start_ns, timeline->start_ns), timeline->end_ns - 1);
	u64 end = MIN(MAX(span.end_ns, start + 1), timeline->end_ns), length = end - start;
	u64 seed = (sample.value + sample.user_stack + profile->samples.len) * GOLDEN_RATIO;
	u64 rounding = (u64)((u128)seed * length >> 64), whole = sample.value, given = 0;

	for (sample.step = (start - timeline->start_ns) / timeline->step_ns; given < whole;
	     sample.step++) {
		u64 until = timeline_span(timeline, sample.step).end_ns;
		u64 due = until >= end ? whole
				       : (u64)(((u128)whole * (until - start) + rounding) / length);

		sample.value = due - given;
		profile_add_waits(profile, sample, waits);
		if (due)
			waits.count = waits.for_cpu = 0;
		given = due;
	}
}

static void move_sample(void *before, struct profile *profile, struct sample sample,
			struct waits waits)
{
	spread(profile, sample, waits, timeline_span(before, sample.step));
}

static void move_to(struct profile *profile, struct timeline after)
{
	struct timeline before = profile->info.timeline;

	profile->info.timeline = after;
	if (before.start_ns != after.start_ns || before.step_ns != after.step_ns)
		profile_redo_samples(profile, move_sample, &before);
}

void timeline_cover(struct profile *profile, struct timeline part)
{
	struct timeline both = profile->info.timeline.step_ns ? profile->info.timeline : part;

	/* Intervals that were meant to be equal differ a little. */
	if (part.step_ns > both.step_ns + both.step_ns / 4)
		both.step_ns = part.step_ns;
	if (part.start_ns < both.start_ns)
		both.start_ns -=
			MIN(ROUND_UP(both.start_ns - part.start_ns, both.step_ns), both.start_ns);
	both.end_ns = MAX(MAX(both.end_ns, part.end_ns), both.start_ns + 1);
	while ((both.end_ns - both.start_ns) / both.step_ns > MAX_STEPS ||
	       timeline_steps(&both) > MAX_STEPS)
		both.step_ns *= 2;
	move_to(profile, both);
}

/* Where few stacks come twice, as in a build, longer steps save little. So the limit rises. */
static void make_room(struct profile *profile)
{
	struct timeline coarser = profile->info.timeline;

	if (profile->samples.len < MAX(MANY_TIMED_SAMPLES, 3ULL * profile->coarsened_samples / 2) ||
	    timeline_steps(&coarser) < 2 * FEWEST_STEPS)
		return;
	coarser.step_ns *= 2;
	move_to(profile, coarser);
	profile->coarsened_samples = profile->samples.len;
}

void timeline_add(struct profile *profile, struct sample sample, struct waits waits,
		  struct time_span span)
{
	sample.step = 0;
	if (!profile->info.timeline.step_ns) {
		profile_add_waits(profile, sample, waits);
		return;
	}
	spread(profile, sample, waits, span);
	make_room(profile);
}

void timeline_add_batch(struct profile *profile, const struct timed_sample *batch, size_t count)
{
	const struct timeline *timeline = &profile->info.timeline;
	struct sample keys[TABLE_BATCH];

	for (size_t i = 0; i < count; i++) {
		u64 since_start = batch[i].span.start_ns - timeline->start_ns;

		keys[i] = batch[i].sample;
		keys[i].step = timeline->step_ns ? since_start / timeline->step_ns : 0;
	}
	if (count)
		table_prefetch(&profile->samples, keys, sizeof(*keys), count);
	for (size_t i = 0; i < count; i++)
		timeline_add(profile, batch[i].sample, batch[i].waits, batch[i].span);
}

static void add_untimed(void *context __attribute__((unused)), struct profile *profile,
			struct sample sample, struct waits waits)
{
	timeline_add(profile, sample, waits, (struct time_span){ 0 });
}

void timeline_drop(struct profile *profile)
{
	if (!profile->info.timeline.step_ns)
		return;
	profile->info.timeline = (struct timeline){ 0 };
	profile_redo_samples(profile, add_untimed, NULL);
}
