/* The part of vmlinux.h that is x86-64's own. */
#pragma once

struct pt_regs {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};

struct thread_struct {
	unsigned long fsbase;
} __attribute__((preserve_access_index));

#define USER32_CS     0x23
#define X86_EFLAGS_RF 0x10000
