/*
 * A made-up architecture with a link register and frame pointers, and none of the names of a real
 * one. test_architectures.py compiles the portable code against it. So this folder is also the
 * list of what an architecture must provide.
 */
#pragma once

#include "shared_types.h"

/* In DWARF's numbering. */
#define REGISTER_ARGUMENT  0
#define REGISTER_GOROUTINE 28
#define REGISTER_FP	   38
#define REGISTER_SP	   39
#define REGISTER_IP	   40
#define REGISTER_COUNT	   41

struct registers {
	__u64 bank[REGISTER_COUNT];
	__u64 valid;
};

static __always_inline bool register_is_known(const struct registers *regs, __u32 number)
{
	return regs->valid >> number & 1;
}

static __always_inline __u64 register_value(const struct registers *regs, __u32 number)
{
	return regs->bank[number];
}

static __always_inline void register_set(struct registers *regs, __u32 number, __u64 value)
{
	regs->bank[number] = value;
	regs->valid |= 1ULL << number;
}

static __always_inline void register_forget(struct registers *regs, __u32 number)
{
	regs->valid &= ~(1ULL << number);
}

static __always_inline bool is_32bit_task(const struct registers *regs __attribute__((unused)))
{
	return false;
}
