#include "model/absorb.h"

struct absorber {
	struct profile *sum;
	const struct profile *part;
	/* For each entry of the part, its index in the sum; 0 until it is needed. */
	u32 *frames, *stacks;
	u32 *locations; /* plus 1, since 0 is a location like any other */
};

static string_id copy_string(struct absorber *absorber, string_id id)
{
	return profile_intern(absorber->sum, profile_string(absorber->part, id));
}

static u32 copy_module(struct absorber *absorber, u32 index)
{
	struct module module = *profile_module(absorber->part, index);

	module.path = copy_string(absorber, module.path);
	module.build_id = copy_string(absorber, module.build_id);
	return profile_add_module(absorber->sum, module);
}

static u32 copy_frame(struct absorber *absorber, u32 index)
{
	struct frame frame = *profile_frame(absorber->part, index);

	if (!index || absorber->frames[index])
		return absorber->frames[index];
	frame.name = copy_string(absorber, frame.name);
	frame.symbol = copy_string(absorber, frame.symbol);
	frame.file = copy_string(absorber, frame.file);
	frame.component = copy_string(absorber, frame.component);
	frame.inlined_into = copy_frame(absorber, frame.inlined_into);
	return absorber->frames[index] = profile_add_frame(absorber->sum, frame);
}

static u32 copy_location(struct absorber *absorber, u32 index)
{
	struct location location = *profile_location(absorber->part, index);

	if (!absorber->locations[index]) {
		location.module = copy_module(absorber, location.module);
		/* Generated code may have another name at the same address by now. */
		location.variant = location.frame = copy_frame(absorber, location.frame);
		absorber->locations[index] = profile_add_location(absorber->sum, location) + 1;
	}
	return absorber->locations[index] - 1;
}

static u32 copy_stack(struct absorber *absorber, u32 index)
{
	const struct stack *stack = profile_stack(absorber->part, index);

	if (index && !absorber->stacks[index]) {
		u32 callers = copy_stack(absorber, stack->callers);

		absorber->stacks[index] = profile_add_stack(
			absorber->sum, callers, copy_location(absorber, stack->location));
	}
	return absorber->stacks[index];
}

static u32 copy_task(struct absorber *absorber, u32 index)
{
	struct task task = *profile_task(absorber->part, index);

	task.comm = copy_string(absorber, task.comm);
	task.process = copy_string(absorber, task.process);
	task.cgroup = copy_string(absorber, task.cgroup);
	return profile_add_task(absorber->sum, task);
}

static void add_metrics(struct absorber *absorber)
{
	struct profile *sum = absorber->sum;

	for (size_t i = 0; i < absorber->part->metrics.len; i++) {
		const struct metric *metric = &absorber->part->metrics.items[i];

		if (i == sum->metrics.len)
			vec_push(&sum->metrics,
				 { copy_string(absorber, metric->name),
				   copy_string(absorber, metric->unit), metric->period_ns });
		sum->metrics.items[i].lost += metric->lost;
	}
}

static void add_info(struct absorber *absorber)
{
	const struct run_info *part = &absorber->part->info;
	struct run_info *sum = &absorber->sum->info;

	sum->start_ns = sum->start_ns ?: part->start_ns;
	sum->duration_ns += part->duration_ns;
	sum->cpus = MAX(sum->cpus, part->cpus);
	sum->host = copy_string(absorber, part->host);
	sum->target = copy_string(absorber, part->target);
	sum->why_empty = absorber->sum->samples.len ? 0 : copy_string(absorber, part->why_empty);
	sum->lost_advice = sum->lost_advice ?: copy_string(absorber, part->lost_advice);
	sum->unnamed_advice = sum->unnamed_advice ?: copy_string(absorber, part->unnamed_advice);
	sum->incomplete_advice =
		sum->incomplete_advice ?: copy_string(absorber, part->incomplete_advice);
}

void profile_absorb(struct profile *sum, const struct profile *part, sample_weigher *weigh,
		    void *context)
{
	AUTO_FREE u32 *frames = must_calloc(part->frames.len, sizeof(u32));
	AUTO_FREE u32 *stacks = must_calloc(part->stacks.len, sizeof(u32));
	AUTO_FREE u32 *locations = must_calloc(part->locations.len, sizeof(u32));
	struct absorber absorber = { sum, part, frames, stacks, locations };

	table_for_each(struct sample, source, &part->samples) {
		struct sample sample = *source;

		sample.value = weigh ? weigh(context, part, source) : source->value;
		if (!sample.value)
			continue;
		sample.task = copy_task(&absorber, sample.task);
		sample.user_stack = copy_stack(&absorber, sample.user_stack);
		sample.kernel_stack = copy_stack(&absorber, sample.kernel_stack);
		profile_add_sample(sum, sample);
	}
	add_metrics(&absorber);
	add_info(&absorber);
}
