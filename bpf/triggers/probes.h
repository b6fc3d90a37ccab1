/* Samples that a tracepoint or a uprobe sets off. */
#pragma once

#include "sample.h"
#include "tasks/tasks.h"

/* By metric, the hits since the last sample. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} hits SEC(".maps");

/* A probe runs its program at every hit and on every CPU, whatever its perf event says. */
static __always_inline void handle_hit(void *ctx, bool in_kernel)
{
	union trigger_cookie cookie = { .word = bpf_get_attach_cookie(ctx) };
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_identity identity;
	__u32 *unsampled;

	if (phase.stage != STAGE_SAMPLING || !is_wanted_cpu(bpf_get_smp_processor_id()) ||
	    !(task->pid ? identify_target(task, &identity) : identify_idle(task, true, &identity)))
		return;
	unsampled = bpf_map_lookup_elem(&hits, &(__u32){ cookie.metric });
	if (!unsampled || (cookie.weight > 1 && ++*unsampled < cookie.weight))
		return;
	*unsampled = 0;
	take_sample(ctx, &identity, cookie.metric, cookie.weight, in_kernel, WALKER_INLINE);
}

SEC("?tracepoint")
int on_tracepoint(void *ctx)
{
	handle_hit(ctx, true);
	return 1; /* 0 would hide the hit from every other user of the tracepoint */
}

SEC("?uprobe")
int on_uprobe(void *ctx)
{
	handle_hit(ctx, false);
	return 0;
}
