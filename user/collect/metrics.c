#include "collect/metrics.h"

#include "collect/wakers.h"
#include "model/timeline.h"

const char *trigger_unit(const struct trigger *trigger)
{
	if (trigger->kind == TRIGGER_CLOCK)
		return UNIT_SAMPLES;
	return times_waits(trigger) ? UNIT_MICROSECONDS : UNIT_EVENTS;
}

static u64 in_unit(const struct trigger *trigger, u64 weight)
{
	return times_waits(trigger) ? (weight + NS_PER_US / 2) / NS_PER_US : weight;
}

struct sample present_sample(const struct profile *profile, const struct trigger *trigger,
			     struct sample sample)
{
	if (trigger->kind == TRIGGER_TRACEPOINT || sample.state != STATE_RUNNING)
		sample.kernel_stack = without_tracing(profile, sample.kernel_stack);
	sample.value = in_unit(trigger, sample.value);
	return sample;
}

struct presenter {
	const struct sampling_settings *sampling;
	const u32 *wakers;
};

static void add_presented(void *context, struct profile *profile, struct sample sample,
			  struct waits waits)
{
	const struct presenter *presenter = context;
	const struct trigger *trigger;

	if (sample.metric >= presenter->sampling->triggers.len)
		return;
	trigger = &presenter->sampling->triggers.items[sample.metric];
	sample.waker = presenter->wakers[sample.waker];
	profile_add_waits(profile, present_sample(profile, trigger, sample),
			  (struct waits){ waits.count, in_unit(trigger, waits.for_cpu),
					  in_unit(trigger, waits.longest),
					  profile->info.start_ns + waits.longest_start_ns });
}

static void present_samples(struct profile *profile, const struct sampling_settings *sampling)
{
	AUTO_FREE u32 *wakers = settle_wakers(profile, !sampling->no_kernel_stacks);

	profile_redo_samples(profile, add_presented, &(struct presenter){ sampling, wakers });
}

static void date_timeline(struct profile *profile, u64 step_ns)
{
	struct run_info *info = &profile->info;
	u64 length = MAX(info->duration_ns, 1);

	timeline_cover(profile, (struct timeline){ 0, length, step_ns });
	info->timeline.start_ns = info->start_ns;
	info->timeline.end_ns = info->start_ns + length;
}

void finish_metrics(struct tally *tally, const struct sampling_settings *sampling)
{
	struct profile *profile = tally->profile;
	bool as_counted = true;

	vec_for_each(trigger, &sampling->triggers) {
		struct metric metric = {
			.name = profile_intern(profile, trigger->name),
			.unit = profile_intern(profile, trigger_unit(trigger)),
			.period_ns = trigger->kind == TRIGGER_CLOCK ? clock_period_ns(sampling) : 0,
			.lost = in_unit(trigger, tally->lost_weight[profile->metrics.len]),
		};

		vec_push(&profile->metrics, metric);
		as_counted &= trigger->kind != TRIGGER_TRACEPOINT && !times_waits(trigger);
	}
	/* Only a damaged record has such a metric, and the formats use it as an index. */
	table_for_each(struct sample, sample, &profile->samples)
		as_counted &= sample->metric < sampling->triggers.len;
	if (!as_counted)
		present_samples(profile, sampling);
	if (tally->step_ns)
		date_timeline(profile, tally->step_ns);
}
