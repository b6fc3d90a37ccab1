/* The registers of a frame on arm64. Code outside this architecture's folders uses no member. */
#pragma once

#include "shared_types.h"

#ifndef __bpf__
#include <sys/auxv.h>
#endif

/* DWARF's numbering, in which x0 to x28 come first. */
enum arm64_register {
	ARM64_FP = 29,
	ARM64_LR,
	ARM64_SP,
	ARM64_PC,
};

#define REGISTER_COUNT	     (ARM64_PC + 1)
#define REGISTER_IP	     ARM64_PC
#define REGISTER_SP	     ARM64_SP
#define REGISTER_FP	     ARM64_FP
#define REGISTER_RETURN	     ARM64_LR
#define HAS_LINK_REGISTER    1
#define REGISTER_ARGUMENT    0
#define REGISTER_GOROUTINE   28
#define REGISTER_LAST_SAVED  28
#define REGISTER_SYSTEM_CALL 8
#define REGISTER_OTHER_BASE  ARM64_FP
#define REGISTER_PROBE_LIMIT 12

#define REGISTER_BIT(number) (1ULL << (number))
#define ALL_REGISTERS	     (REGISTER_BIT(REGISTER_COUNT) - 1)
#define SCRATCH_REGISTERS    ((REGISTER_BIT(19) - 1) | REGISTER_BIT(ARM64_LR))

/* Where a 32-bit task has its sp. */
#define ARM32_SP 13

struct registers {
	__u64 values[REGISTER_COUNT];
	__u64 known;	    /* a bit for each register that holds this frame's value */
	__u64 address_mask; /* the bits above it sign a return address */
};
ASSERT_SIZE(struct registers, 280);

static __always_inline bool register_is_known(const struct registers *regs, __u32 number)
{
	return regs->known & REGISTER_BIT(number);
}

static __always_inline __u64 register_value(const struct registers *regs, __u32 number)
{
	return regs->values[number];
}

static __always_inline void register_set(struct registers *regs, __u32 number, __u64 value)
{
	regs->values[number] = value;
	regs->known |= REGISTER_BIT(number);
}

static __always_inline void register_forget(struct registers *regs, __u32 number)
{
	regs->known &= ~REGISTER_BIT(number);
}

/* Such a task has words of 4 bytes, and no unwind tables. */
static __always_inline bool is_32bit_task(const struct registers *regs)
{
	return !(regs->address_mask >> 32);
}

/* A return address without its signature. */
static __always_inline __u64 code_address(const struct registers *regs, __u64 word)
{
	return word & regs->address_mask;
}

/*
 * Once the values are those of a sample. How many bits an address has is chosen as the kernel is
 * built, and shows in @first_stack: the place of any 64-bit process's, which is near the top.
 */
static __always_inline void complete_registers(struct registers *regs, bool is_32bit,
					       __u64 first_stack)
{
	for (int shift = 1; shift < 64; shift *= 2)
		first_stack |= first_stack >> shift;
	regs->address_mask = is_32bit ? 0xffffffff : first_stack;
	regs->known = ALL_REGISTERS;
	if (is_32bit)
		regs->values[ARM64_SP] = (__u32)regs->values[ARM32_SP];
}

#ifndef __bpf__
/* perf's order is DWARF's. The kernel has put the name of our own program on our first stack. */
static __always_inline void take_perf_registers(struct registers *regs, const void *values,
						bool is_32bit)
{
	__builtin_memcpy(regs->values, values, sizeof(regs->values));
	complete_registers(regs, is_32bit, getauxval(AT_EXECFN));
}
#endif
