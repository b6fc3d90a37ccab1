/* The few instructions by which a frame is built, left or called. Each is 4 bytes. */
#pragma once

#include "shared_types.h"

#define INSTRUCTION_SIZE 4

#define NOP		 0xd503201f
#define RET		 0xd65f03c0
#define SVC_0		 0xd4000001
#define MOV_SP_TO_FP	 0x910003fd
#define SIGN_RETURN	 0xd503233f /* paciasp */
#define SIGN_RETURN_B	 0xd503237f /* pacibsp */
#define CHECK_RETURN	 0xd50323bf /* autiasp */
#define CALL_LANDING_PAD 0xd503245f /* bti c */

static __always_inline __u32 bits_of(__u32 code, __u32 lowest, __u32 count)
{
	return code >> lowest & ((1U << count) - 1);
}

static __always_inline __s32 signed_bits_of(__u32 code, __u32 lowest, __u32 count)
{
	return (__s32)(code << (32 - lowest - count)) >> (32 - count);
}

/* stp fp, lr, [sp, #-n]! */
static __always_inline bool pushes_record(__u32 code)
{
	return (code & 0xffc07fff) == 0xa9807bfd;
}

/* ldp fp, lr, [sp], #n */
static __always_inline bool pops_record(__u32 code)
{
	return (code & 0xffc07fff) == 0xa8c07bfd;
}

/* stp fp, lr, [sp, #n] */
static __always_inline bool stores_record(__u32 code)
{
	return (code & 0xffc07fff) == 0xa9007bfd;
}

/* ldp fp, lr, [sp, #n] */
static __always_inline bool loads_record(__u32 code)
{
	return (code & 0xffc07fff) == 0xa9407bfd;
}

/* sub sp, sp, by a number or by a register */
static __always_inline bool lowers_sp(__u32 code)
{
	return (code & 0xff8003ff) == 0xd10003ff || (code & 0xffe003ff) == 0xcb2003ff;
}

/* add sp, sp, likewise */
static __always_inline bool raises_sp(__u32 code)
{
	return (code & 0xff8003ff) == 0x910003ff || (code & 0xffe003ff) == 0x8b2003ff;
}

/* b */
static __always_inline bool is_jump(__u32 code)
{
	return code >> 26 == 0x05;
}

/* bl */
static __always_inline bool is_direct_call(__u32 code)
{
	return code >> 26 == 0x25;
}

/* blr, with or without a signature */
static __always_inline bool is_indirect_call(__u32 code)
{
	return (code & 0xfefff000) == 0xd63f0000;
}

/* ret, likewise */
static __always_inline bool is_return(__u32 code)
{
	return (code & 0xfffff000) == 0xd65f0000;
}

/* br, likewise */
static __always_inline bool is_indirect_jump(__u32 code)
{
	return (code & 0xfefff000) == 0xd61f0000;
}

/* b.cond */
static __always_inline bool tests_flags(__u32 code)
{
	return code >> 24 == 0x54;
}

/* Where b, bl, b.cond, cbz, cbnz, tbz or tbnz goes, in bytes from itself. 0 for any other. */
static __always_inline __s32 branch_distance(__u32 code)
{
	if (is_jump(code) || is_direct_call(code))
		return INSTRUCTION_SIZE * signed_bits_of(code, 0, 26);
	if (tests_flags(code) || bits_of(code, 25, 6) == 0x1a)
		return INSTRUCTION_SIZE * signed_bits_of(code, 5, 19);
	return bits_of(code, 25, 6) == 0x1b ? INSTRUCTION_SIZE * signed_bits_of(code, 5, 14) : 0;
}

/* Of any kind, calls included. */
static __always_inline bool is_branch(__u32 code)
{
	return branch_distance(code) || is_return(code) || is_indirect_jump(code) ||
	       is_indirect_call(code);
}

/* add fp, sp, #n */
static __always_inline bool sets_fp(__u32 code)
{
	return (code & 0xffc003ff) == MOV_SP_TO_FP;
}

/* ldp or ldr from the stack, into the link register. */
static __always_inline bool loads_link(__u32 code)
{
	const __u32 link = 30;

	if ((code & 0xfe4003e0) == 0xa84003e0)
		return bits_of(code, 0, 5) == link || bits_of(code, 10, 5) == link;
	return (code & 0xfec003ff) == (0xf84003e0 | link);
}

/* What adrp at @address gives, or 0 for any other. It knows only pages of 4 KiB. */
static __always_inline __u64 page_loaded_by(__u32 code, __u64 address)
{
	__s64 pages = 4LL * signed_bits_of(code, 5, 19) + bits_of(code, 29, 2);

	return (code & 0x9f000000) == 0x90000000 ? (address & ~0xfffULL) + 0x1000 * pages : 0;
}
