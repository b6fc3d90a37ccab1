/* The registers of a frame on x86-64. Code outside this architecture's folders uses no member. */
#pragma once

#include "shared_types.h"

/* DWARF's numbering. */
enum x86_register {
	X86_AX,
	X86_DX,
	X86_CX,
	X86_BX,
	X86_SI,
	X86_DI,
	X86_BP,
	X86_SP,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_IP,
};

#define REGISTER_COUNT (X86_IP + 1)
#define REGISTER_IP    X86_IP
#define REGISTER_SP    X86_SP
#define REGISTER_FP    X86_BP
/* In which a call leaves its return address: here, DWARF's name for a word of the stack. */
#define REGISTER_RETURN	  X86_IP
#define HAS_LINK_REGISTER 0
/* The first of a system call. */
#define REGISTER_ARGUMENT X86_DI
/* In which Go keeps the running goroutine. */
#define REGISTER_GOROUTINE X86_R14
/* The last that a call preserves, in which an interpreter may keep its place. */
#define REGISTER_LAST_SAVED X86_R15
/* Which has the number of a system call. */
#define REGISTER_SYSTEM_CALL X86_AX
/* Beside the frame pointer, the one that rows restore. */
#define REGISTER_OTHER_BASE X86_BX
/* Where a loop that makes a large frame a page at a time is to end. */
#define REGISTER_PROBE_LIMIT X86_R11

#define REGISTER_BIT(number) (1U << (number))
#define ALL_REGISTERS	     (REGISTER_BIT(REGISTER_COUNT) - 1)
/* Which a call may change: ax, dx, cx, si, di and r8 to r11. */
#define SCRATCH_REGISTERS 0x0f37

struct registers {
	__u64 values[REGISTER_COUNT];
	__u32 known; /* a bit for each register that holds this frame's value */
	__u32 is_32bit;
};
ASSERT_SIZE(struct registers, 144);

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

/* Such a task has words of 4 bytes. */
static __always_inline bool is_32bit_task(const struct registers *regs)
{
	return regs->is_32bit;
}

/* A return address without its signature, which none has here. */
static __always_inline __u64 code_address(const struct registers *regs, __u64 word)
{
	(void)regs;
	return word;
}

/* Once the values are those of a sample. */
static __always_inline void complete_registers(struct registers *regs, bool is_32bit)
{
	regs->known = ALL_REGISTERS;
	regs->is_32bit = is_32bit;
}

/* From the @values of PERF_REGISTER_MASK, in perf's order. */
static __always_inline void take_perf_registers(struct registers *regs, const void *values,
						bool is_32bit)
{
	const __u8 order[REGISTER_COUNT] = { X86_AX,  X86_BX,  X86_CX,	X86_DX,	 X86_SI, X86_DI,
					     X86_BP,  X86_SP,  X86_IP,	X86_R8,	 X86_R9, X86_R10,
					     X86_R11, X86_R12, X86_R13, X86_R14, X86_R15 };

	for (__u64 i = 0; i < REGISTER_COUNT; i++)
		__builtin_memcpy(&regs->values[order[i]], (const char *)values + 8 * i, 8);
	complete_registers(regs, is_32bit);
}
