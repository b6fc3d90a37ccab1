#include "model/sum.h"

#include "model/timeline.h"

struct copier {
	struct profile *sum;
	const struct profile *part;
	/* For each entry of the part, its index in the sum; 0 until it is needed. */
	u32 *frames, *stacks;
	u32 *locations; /* plus 1, since 0 is a location like any other */
};

static string_id copy_string(struct copier *copier, string_id id)
{
	return profile_intern(copier->sum, profile_string(copier->part, id));
}

static u32 copy_module(struct copier *copier, u32 index)
{
	struct module module = *profile_module(copier->part, index);

	module.path = copy_string(copier, module.path);
	module.build_id = copy_string(copier, module.build_id);
	return profile_add_module(copier->sum, module);
}

static u32 copy_frame(struct copier *copier, u32 index)
{
	struct frame frame = *profile_frame(copier->part, index);

	if (!index || copier->frames[index])
		return copier->frames[index];
	frame.name = copy_string(copier, frame.name);
	frame.symbol = copy_string(copier, frame.symbol);
	frame.file = copy_string(copier, frame.file);
	frame.component = copy_string(copier, frame.component);
	frame.inlined_into = copy_frame(copier, frame.inlined_into);
	return copier->frames[index] = profile_add_frame(copier->sum, frame);
}

static u32 copy_location(struct copier *copier, u32 index)
{
	struct location location = *profile_location(copier->part, index);

	if (!copier->locations[index]) {
		location.module = copy_module(copier, location.module);
		/* Generated code may have another name at the same address by now. */
		location.variant = location.frame = copy_frame(copier, location.frame);
		copier->locations[index] = profile_add_location(copier->sum, location) + 1;
	}
	return copier->locations[index] - 1;
}

static u32 copy_stack(struct copier *copier, u32 index)
{
	const struct stack *stack = profile_stack(copier->part, index);

	if (index && !copier->stacks[index]) {
		u32 callers = copy_stack(copier, stack->callers);

		copier->stacks[index] = profile_add_stack(copier->sum, callers,
							  copy_location(copier, stack->location));
	}
	return copier->stacks[index];
}

static u32 copy_task(struct copier *copier, u32 index)
{
	struct task task = *profile_task(copier->part, index);

	task.comm = copy_string(copier, task.comm);
	task.process = copy_string(copier, task.process);
	task.cgroup = copy_string(copier, task.cgroup);
	task.namespace = copy_string(copier, task.namespace);
	task.pod = copy_string(copier, task.pod);
	task.container = copy_string(copier, task.container);
	return profile_add_task(copier->sum, task);
}

static u32 copy_waker(struct copier *copier, u32 index)
{
	struct waker waker = *profile_waker(copier->part, index);

	if (!index)
		return 0;
	waker.name = copy_string(copier, waker.name);
	waker.user_stack = copy_stack(copier, waker.user_stack);
	waker.kernel_stack = copy_stack(copier, waker.kernel_stack);
	waker.holder = copy_waker(copier, waker.holder);
	return profile_add_waker(copier->sum, waker);
}

static bool match_metrics(const struct profile *sum, const struct metric *metrics, size_t count,
			  u32 *metric_of)
{
	for (size_t i = 0; i < count; i++) {
		const struct metric *known = sum->metrics.items, *end = known + sum->metrics.len;

		while (known < end &&
		       (known->name != metrics[i].name || known->unit != metrics[i].unit))
			known++;
		if (known == end)
			return false;
		metric_of[i] = known - sum->metrics.items;
	}
	return count == sum->metrics.len;
}

static void add_info(struct run_info *sum, const struct run_info *part, bool is_first)
{
	if (is_first) {
		*sum = *part;
		sum->timeline = (struct timeline){ 0 };
	} else {
		sum->start_ns = sum->start_ns ?: part->start_ns;
		sum->duration_ns += part->duration_ns;
		runs_add(&sum->runs, &part->runs);
	}
	/* What the parts do not agree on goes unsaid. */
	if (sum->host != part->host)
		sum->host = 0;
	if (sum->target != part->target)
		sum->target = 0;
	if (sum->cpus != part->cpus || (!is_first && !sum->host))
		sum->cpus = 0;
	sum->extent =
		extent_of_both(sum->extent, part->duration_ns ? part->extent : EXTENT_UNKNOWN);
	if (sum->extent != EXTENT_WHOLE)
		sum->runs = (struct runs){ 0 };
	sum->lost_advice = sum->lost_advice ?: part->lost_advice;
	sum->unnamed_advice = sum->unnamed_advice ?: part->unnamed_advice;
	sum->incomplete_advice = sum->incomplete_advice ?: part->incomplete_advice;
}

bool sum_begin_part(struct profile *sum, const struct run_info *info, const struct metric *metrics,
		    size_t count, u32 *metric_of)
{
	bool is_first = !sum->metrics.len;

	if (is_first)
		vec_append(&sum->metrics, metrics, count);
	if (!match_metrics(sum, metrics, count, metric_of))
		return false;
	add_info(&sum->info, info, is_first);
	if (info->timeline.step_ns && (is_first || sum->info.timeline.step_ns))
		timeline_cover(sum, info->timeline);
	else
		timeline_drop(sum);
	for (size_t i = 0; !is_first && i < count; i++)
		sum->metrics.items[metric_of[i]].lost += metrics[i].lost;
	return true;
}

static struct run_info copy_info(struct copier *copier)
{
	struct run_info info = copier->part->info;
	string_id *strings[] = { &info.host,	    &info.target,	  &info.why_empty,
				 &info.lost_advice, &info.unnamed_advice, &info.incomplete_advice };

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		*strings[i] = copy_string(copier, *strings[i]);
	return info;
}

static void begin_slice(struct copier *copier, u32 *metric_of)
{
	const struct profile *part = copier->part;
	AUTO_FREE struct metric *metrics = must_calloc(part->metrics.len, sizeof(*metrics));
	struct run_info info = copy_info(copier), *sum = &copier->sum->info;
	u32 cpus = MAX(sum->cpus, info.cpus);

	for (size_t i = 0; i < part->metrics.len; i++) {
		metrics[i] = part->metrics.items[i];
		metrics[i].name = copy_string(copier, metrics[i].name);
		metrics[i].unit = copy_string(copier, metrics[i].unit);
	}
	if (!sum_begin_part(copier->sum, &info, metrics, part->metrics.len, metric_of))
		abort();
	/* Unlike files, slices are of one machine, though it be renamed or its CPUs come and go. */
	sum->host = info.host;
	sum->cpus = cpus;
	sum->extent = info.extent;
	sum->why_empty = info.why_empty;
}

void sum_add_profile(struct profile *sum, const struct profile *part, sample_weigher *weigh,
		     void *context)
{
	AUTO_FREE u32 *frames = must_calloc(part->frames.len, sizeof(u32));
	AUTO_FREE u32 *stacks = must_calloc(part->stacks.len, sizeof(u32));
	AUTO_FREE u32 *locations = must_calloc(part->locations.len, sizeof(u32));
	AUTO_FREE u32 *metric_of = must_calloc(part->metrics.len, sizeof(u32));
	struct copier copier = { sum, part, frames, stacks, locations };

	begin_slice(&copier, metric_of);
	for (u32 i = 0; i < part->samples.len; i++) {
		const struct sample *source = profile_sample(part, i);
		struct sample sample = *source;

		sample.value = weigh ? weigh(context, part, source) : source->value;
		if (!sample.value)
			continue;
		sample.task = copy_task(&copier, sample.task);
		sample.user_stack = copy_stack(&copier, sample.user_stack);
		sample.kernel_stack = copy_stack(&copier, sample.kernel_stack);
		sample.metric = metric_of[sample.metric];
		sample.waker = copy_waker(&copier, sample.waker);
		timeline_add(sum, sample, profile_waits(part, i),
			     timeline_span(&part->info.timeline, sample.step));
	}
	if (sum->samples.len)
		sum->info.why_empty = 0;
}
