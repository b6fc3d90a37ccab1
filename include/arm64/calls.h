/* Whether the instruction that ends at some address is a call: see include/x86/calls.h. */
#pragma once

#include "instructions.h"

static __always_inline bool ends_in_direct_call(__u64 code)
{
	return is_direct_call(code >> 32);
}

static __always_inline __s64 distance_of_call(__u64 code)
{
	return branch_distance(code >> 32) - INSTRUCTION_SIZE;
}

static __always_inline bool ends_in_indirect_call(__u64 code)
{
	return is_indirect_call(code >> 32);
}

#define PROLOGUE_SIZE 32

static __always_inline bool may_begin_frame(const __u8 *code)
{
	const __u32 *instructions = (const void *)code, stubs_jump = 0xd61f0220;

#pragma GCC unroll 8
	for (int i = 0; i < PROLOGUE_SIZE / INSTRUCTION_SIZE; i++)
		if (sets_fp(instructions[i]) || instructions[i] == stubs_jump)
			return true;
	return false;
}
