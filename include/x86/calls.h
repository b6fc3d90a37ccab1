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

/* Of the first 4 bytes of a function: endbr64, or the push of bp. */
static __always_inline bool may_begin_frame(__u32 code)
{
	return code == 0xfa1e0ff3 || (code & 0xff) == 0x55;
}
