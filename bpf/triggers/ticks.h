/* Samples that a perf event sets off. */
#pragma once

#include "sample.h"
#include "tasks/tasks.h"

/* A tick of the clock, or the overflow of a software or hardware counter. */
SEC("?perf_event")
int on_tick(struct bpf_perf_event_data *ctx)
{
	union trigger_cookie cookie = { .word = bpf_get_attach_cookie(ctx) };
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_identity identity;

	if (task->pid ? identify_target(task, &identity)
		      : identify_idle(task, on_interrupt_stack(task, &ctx->regs), &identity))
		take_sample(ctx, &identity, cookie.metric, cookie.weight ?: ctx->sample_period,
			    !in_user_mode(&ctx->regs), WALKER_OF_TICKS);
	return 0; /* anything else would make perf write a sample of its own */
}
