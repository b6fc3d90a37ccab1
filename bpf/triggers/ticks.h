/* Samples that a perf event sets off. */
#pragma once

#include "sample.h"
#include "tasks/tasks.h"

/* Hard and soft interrupts run on a stack of their own. A task's ends in its user registers. */
static __always_inline bool on_interrupt_stack(struct task_struct *task, const struct pt_regs *regs)
{
	return regs->sp < (__u64)BPF_CORE_READ(task, stack) ||
	       regs->sp > address_of((void *)bpf_task_pt_regs(task));
}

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
