/* What the BPF side knows of arm64, apart from the walker. */
#pragma once

#include "common.h"

static __always_inline bool in_user_mode(const struct pt_regs *regs)
{
	return !(regs->pstate & PSR_MODE_MASK);
}

/* False while the CPU of the current @task handles an interrupt. */
static __always_inline bool may_act_for_itself(struct task_struct *task)
{
	return !(BPF_CORE_READ((struct thread_info___arm64 *)task, preempt_count) & HARDIRQ_MASK);
}

/* As of when the task last left a CPU, or was created: it sets the register without the kernel. */
static __always_inline __u64 thread_pointer_of(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

/* The registers with which @task last entered the kernel. False if it has never left it. */
static __always_inline bool read_user_registers(struct task_struct *task, struct registers *user)
{
	const struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

	/* They are in DWARF's order. */
	bpf_probe_read_kernel(user->values, sizeof(user->values), regs);
	complete_registers(user, regs->pstate & PSR_MODE32_BIT, task->mm->start_stack);
	return user->values[ARM64_PC];
}
