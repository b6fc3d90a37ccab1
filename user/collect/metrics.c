#include "collect/metrics.h"

#include "base/prefix.h"

/* What lies between a tracepoint and the program that takes its stack. */
static const char *const tracing_frames[] = {
	"bpf_prog_",   "bpf_trace_run", "__bpf_trace_",	  "__traceiter_",   "bpf_get_stack",
	"perf_trace_", "perf_syscall_", "do_perf_trace_", "trace_call_bpf",
};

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

static bool ends_in_tracing(const struct profile *profile, u32 stack)
{
	const struct location *leaf =
		profile_location(profile, profile_stack(profile, stack)->location);
	const char *name = profile_string(profile, profile_frame(profile, leaf->frame)->name);

	for (size_t i = 0; i < ARRAY_SIZE(tracing_frames); i++)
		if (starts_with(name, tracing_frames[i]))
			return true;
	return false;
}

struct sample present_sample(const struct profile *profile, const struct trigger *trigger,
			     struct sample sample)
{
	if (trigger->kind == TRIGGER_TRACEPOINT || sample.state != STATE_RUNNING) {
		while (sample.kernel_stack && ends_in_tracing(profile, sample.kernel_stack))
			sample.kernel_stack = profile_stack(profile, sample.kernel_stack)->callers;
	}
	sample.value = in_unit(trigger, sample.value);
	return sample;
}

static void present_samples(struct profile *profile, const struct sampling_settings *sampling)
{
	struct table counted = profile->samples;

	profile->samples = TABLE_OF(struct sample, value);
	table_for_each(struct sample, sample, &counted)
		if (sample->metric < sampling->triggers.len)
			profile_add_sample(profile,
					   present_sample(profile,
							  &sampling->triggers.items[sample->metric],
							  *sample));
	table_deinit(&counted);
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
}
