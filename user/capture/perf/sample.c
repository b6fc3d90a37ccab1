#include "capture/perf/sample.h"

#include "abi.h"

/*
 * The kernel's frames, and then what it makes of the user's by frame pointers. Those are of no use
 * to us, but that there are any shows that the thread has an address space.
 */
static void parse_chain(struct perf_sample *sample, struct cursor *body)
{
	u64 count = cursor_u64(body), end = 0;
	const u64 *chain = cursor_array(body, count, sizeof(*chain));

	if (!chain)
		return;
	while (end < count && chain[end] != (u64)PERF_CONTEXT_USER)
		end++;
	if (end && chain[0] == (u64)PERF_CONTEXT_KERNEL) {
		sample->kernel_frames = chain + 1;
		sample->kernel_frame_count = MIN(end - 1, MAX_KERNEL_FRAMES);
	}
	sample->has_user_side = end < count;
}

static void parse_user_side(struct perf_sample *sample, struct cursor *body)
{
	u64 abi = cursor_u64(body), size;
	const u64 *values =
		abi ? cursor_array(body, __builtin_popcountll(PERF_REGISTER_MASK), sizeof(u64))
		    : NULL;

	if (values)
		take_perf_registers(&sample->regs, values, abi == PERF_SAMPLE_REGS_ABI_32);
	size = cursor_u64(body);
	sample->stack = cursor_slice(body, size);
	if (size)
		sample->stack = cursor_slice(&sample->stack, cursor_u64(body));
	/* The kernel's own frames may have left the chain no room. */
	sample->has_user_side = values && register_value(&sample->regs, REGISTER_IP) &&
				(sample->has_user_side || cursor_left(&sample->stack));
}

bool perf_sample_parse(struct perf_sample *sample, struct cursor body, const struct table *samplers)
{
	const struct sampler *sampler;
	u64 id;

	*sample = (struct perf_sample){ .stack = cursor_over(NULL, 0) };
	cursor_copy(&body, &sample->thread, sizeof(sample->thread));
	cursor_u64(&body); /* the time */
	id = cursor_u64(&body);
	sample->sampler = sampler = table_find(samplers, &id);
	if (!sampler)
		return false;
	sample->weight = sampler->weight ?: cursor_u64(&body);
	parse_chain(sample, &body);
	if (sampler->layout & PERF_SAMPLE_STACK_USER)
		parse_user_side(sample, &body);
	else
		sample->has_user_side = false;
	if (sampler->layout & PERF_SAMPLE_CGROUP)
		sample->cgroup = cursor_u64(&body);
	return !body.failed;
}
