/* What the BPF programs need. */
#pragma once

#include "common.h"

static __always_inline bool in_user_mode(const struct pt_regs *regs)
{
	return !regs->privilege;
}

static __always_inline bool on_interrupt_stack(struct task_struct *task, const struct pt_regs *regs)
{
	return regs->saved[REGISTER_SP] < (__u64)BPF_CORE_READ(task, stack);
}

static __always_inline __u64 thread_pointer_of(struct task_struct *task)
{
	return task->thread.own_data;
}

static __always_inline bool read_user_registers(struct task_struct *task, struct registers *user)
{
	const struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

	for (__u32 i = 0; i < REGISTER_COUNT; i++)
		register_set(user, i, regs->saved[i]);
	return regs->saved[REGISTER_IP];
}
