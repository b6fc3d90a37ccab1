/* What the BPF side knows of x86-64, apart from the walker. */
#pragma once

#include "common.h"

static __always_inline bool in_user_mode(const struct pt_regs *regs)
{
	return regs->cs & 3;
}

/*
 * False if an interrupt brought the current @task into the kernel. Only a system call leaves its
 * number, and a fault sets the flag that resumes an instruction.
 */
static __always_inline bool may_act_for_itself(struct task_struct *task)
{
	const struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

	return (__s64)regs->orig_ax >= 0 || (regs->flags & X86_EFLAGS_RF);
}

static __always_inline __u64 thread_pointer_of(struct task_struct *task)
{
	return task->thread.fsbase;
}

/* The registers with which @task last entered the kernel. False if it has never left it. */
static __always_inline bool read_user_registers(struct task_struct *task, struct registers *user)
{
	const struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

	user->values[X86_AX] = regs->ax;
	user->values[X86_DX] = regs->dx;
	user->values[X86_CX] = regs->cx;
	user->values[X86_BX] = regs->bx;
	user->values[X86_SI] = regs->si;
	user->values[X86_DI] = regs->di;
	user->values[X86_BP] = regs->bp;
	user->values[X86_SP] = regs->sp;
	user->values[X86_R8] = regs->r8;
	user->values[X86_R9] = regs->r9;
	user->values[X86_R10] = regs->r10;
	user->values[X86_R11] = regs->r11;
	user->values[X86_R12] = regs->r12;
	user->values[X86_R13] = regs->r13;
	user->values[X86_R14] = regs->r14;
	user->values[X86_R15] = regs->r15;
	user->values[X86_IP] = regs->ip;
	complete_registers(user, (__u16)regs->cs == USER32_CS);
	return regs->ip;
}
