/* Whether an instruction that ends at some address may be a call. */
#pragma once

#include "shared_types.h"

/* These take the 8 bytes before that address. Read backwards, code may pass for both kinds. */

static __always_inline bool ends_in_direct_call(__u64 code)
{
	return (code >> 24 & 0xff) == 0xe8;
}

static __always_inline __s64 distance_of_call(__u64 code)
{
	return (__s64)code >> 32;
}

static __always_inline bool is_indirect_call_of(__u64 code, int size, __u32 mode)
{
	return (code >> 8 * (8 - size) & 0xf8ff) == (mode << 14 | 0x10ff);
}

/* Through a register, or memory with no offset, a short or a long one; some have an index. */
static __always_inline bool ends_in_indirect_call(__u64 code)
{
	return is_indirect_call_of(code, 2, 3) || is_indirect_call_of(code, 2, 0) ||
	       is_indirect_call_of(code, 3, 0) || is_indirect_call_of(code, 3, 1) ||
	       is_indirect_call_of(code, 4, 1) || is_indirect_call_of(code, 6, 0) ||
	       is_indirect_call_of(code, 6, 2) || is_indirect_call_of(code, 7, 0) ||
	       is_indirect_call_of(code, 7, 2);
}

#define PROLOGUE_SIZE 32

/* Of the first bytes of a function: whether they set bp, or are a linker's stub for another. */
static __always_inline bool may_begin_frame(const __u8 *code)
{
	const __u8 *after_landing_pad = code[0] == 0xf3 ? code + 4 : code;
	const __u32 move_sp_to_bp = 0x4889e5;
	__u32 last_three = 0;

#pragma GCC unroll 1
	for (int i = 0; i < PROLOGUE_SIZE && last_three != move_sp_to_bp; i++)
		last_three = (last_three << 8 | code[i]) & 0xffffff;
	return last_three == move_sp_to_bp || after_landing_pad[0] == 0xf2 ||
	       (after_landing_pad[0] == 0xff && after_landing_pad[1] == 0x25);
}
