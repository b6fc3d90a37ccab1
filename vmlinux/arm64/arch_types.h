/* The part of vmlinux.h that is arm64's own. */
#pragma once

/* Just the start: the ABI's struct user_pt_regs, which is all that a perf event's program gets. */
struct pt_regs {
	__u64 regs[31], sp, pc, pstate;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

/* A task begins with it. */
struct thread_info___arm64 {
	__u64 preempt_count;
};

#define HARDIRQ_MASK 0xf0000

#pragma clang attribute pop

#define PSR_MODE32_BIT 0x10
#define PSR_MODE_MASK  0x0f
