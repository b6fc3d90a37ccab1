/* What the walkers of HotSpot and V8 know of x86-64: the frames, and the code that builds them. */
#pragma once

#include "registers.h"

struct jit_frame {
	__u64 pc, sp, fp;
};

static __always_inline struct jit_frame jit_frame_of(const struct registers *regs)
{
	return (struct jit_frame){ regs->values[X86_IP], regs->values[X86_SP],
				   regs->values[X86_BP] };
}

/* The code on both sides of an address. */
struct code_bytes {
	__u8 before[16];
	__u64 at;
};

static __always_inline bool follows_call(const struct code_bytes *code)
{
	const __u8 *end = code->before + sizeof(code->before);

	/* A direct one; or one through a register, with a displacement of 0, 1 or 4 bytes. */
	return end[-5] == 0xe8 || (end[-2] == 0xff && end[-1] >> 3 == 0xd0 >> 3) ||
	       (end[-3] == 0xff && end[-2] >> 3 == 0x50 >> 3) ||
	       (end[-6] == 0xff && end[-5] >> 3 == 0x90 >> 3);
}

/* Of the call that returns to @pc; 0 if the code does not tell. */
static __always_inline __u64 call_target(const struct code_bytes *code, __u64 pc)
{
	const __u8 *end = code->before + sizeof(code->before);
	__u64 far;
	__s32 near;

	__builtin_memcpy(&near, end - 4, sizeof(near));
	__builtin_memcpy(&far, end - 11, sizeof(far));
	/* mov $far, %r10; call *%r10 */
	if (end[-13] == 0x49 && end[-12] == 0xba && end[-2] == 0xff && end[-1] == 0xd2)
		return far;
	return end[-5] == 0xe8 ? pc + near : 0;
}

/* If byte @index of the sixteen may begin a jump back that is always taken: where to, or 0. */
static __always_inline __s32 loop_back_to(const struct code_bytes *code, __u32 index)
{
	const __u8 *at = (const __u8 *)code + index % sizeof(code->before);

	if (at[0] == 0xeb && at[1] >= 0x80)
		return (__s32)index + 2 + at[1] - 0x100;
	if (at[0] == 0xe9 && at[3] == 0xff && at[4] == 0xff)
		return (__s32)index + 5 + (at[2] << 8 | at[1]) - 0x10000;
	return 0;
}

/* The same for any jump back. */
static __always_inline __s32 jump_back_to(const struct code_bytes *code, __u32 index)
{
	const __u8 *at = (const __u8 *)code + index % sizeof(code->before);

	if (at[0] >> 4 == 0x7 && at[1] >= 0x80)
		return (__s32)index + 2 + at[1] - 0x100;
	if (at[0] == 0x0f && at[1] >> 4 == 0x8 && at[4] == 0xff && at[5] == 0xff)
		return (__s32)index + 6 + (at[3] << 8 | at[2]) - 0x10000;
	return loop_back_to(code, index);
}

/* Whether such a jump is one if less or if greater, as at the end of a counted loop. */
static __always_inline bool is_end_of_count(const struct code_bytes *code, __u32 index)
{
	const __u8 *at = (const __u8 *)code + index % sizeof(code->before);
	__u8 jump = at[0] == 0x0f ? at[1] - 0x10 : at[0];

	return jump == 0x7c || jump == 0x7f;
}

/* Like jump_back_to(), for a long conditional jump ahead, which is how V8 goes to an exit to its
 * deoptimizer. */
static __always_inline __u32 jump_ahead_to(const struct code_bytes *code, __u32 index)
{
	const __u8 *at = (const __u8 *)code + index % sizeof(code->before);

	if (at[0] != 0x0f || at[1] >> 4 != 0x8 || at[5])
		return 0;
	return index + 6 + (at[4] << 16 | at[3] << 8 | at[2]);
}

#define V8_EXIT_SIZE	  4
#define V8_CODE_ALIGNMENT 64

#define USER_ADDRESS_BITS 47

/* ZGC shifts a reference left, the further the higher the one of its four bits that is set. */
static __always_inline __u64 uncolor_reference(__u64 word)
{
	const __u64 first_bit = 12, remap = word >> first_bit & 15;

	return word >> (first_bit + 1 + (remap > 1) + (remap > 2) + (remap > 4));
}

/* HotSpot's interpreter has the place in the bytecode here, and saves it only for calls. */
#define REGISTER_BYTECODE X86_R13

/* JDK 8 lacks the mirror, so there the members before it lie one word higher. */
struct interpreted_frame {
	__u64 bytecode, locals, cache, profile, mirror, method, last_sp, caller_sp;
	__u64 caller_fp; /* fp points here */
	__u64 return_address;
};

#define BELOW_INTERPRETED_FRAME	      __builtin_offsetof(struct interpreted_frame, caller_fp)
#define INTERPRETED_FRAME_SIZE(major) (BELOW_INTERPRETED_FRAME - 8 * ((major) <= 8))
/* Where the call stub's frame has the wrapper of the call. */
#define BELOW_CALL_WRAPPER 48

static __always_inline __u64 saved_bytecode(const struct interpreted_frame *slots, __u32 major)
{
	return major <= 8 ? slots->locals : slots->bytecode;
}

/* Whether the frame at fp is calling another, which the interpreter is entering or leaving. */
static __always_inline bool is_in_transit(const struct jit_frame *frame, __u64 last_sp, __u32 major)
{
	/* Newer ones count words from fp. */
	if (major > 20 && (__s64)last_sp < 0)
		last_sp = frame->fp + 8 * last_sp;
	return last_sp && frame->sp + 8 < last_sp;
}

/* The part of the call stub in which it has its frame. */
static __always_inline bool is_in_call_stub(__u64 pc, __u64 its_return)
{
	return pc - (its_return - 96) < 96 + 48;
}

struct frame_shape {
	__u32 words;	  /* from sp to the caller's; 0 if unknown */
	bool is_partial;  /* in a prologue or an epilogue */
	bool has_kept_fp; /* the caller's is not saved yet */
};

#define NO_FRAME ((struct frame_shape){ 1, true })

static __always_inline bool begins_with(__u64 code, __u64 bytes, __u32 count)
{
	return !((code ^ bytes) << (64 - 8 * count));
}

/* A test of the page that stops threads at a safepoint, by a register or by its address. */
static __always_inline bool is_poll(__u64 code)
{
	const __u8 high_register = 0x41, test = 0x85;

	code >>= 8 * begins_with(code, high_register, 1);
	return begins_with(code, test, 1) && (__u8)(code >> 8) < 8; /* of ax, against memory */
}

/* After a frame has been taken down, there is only a poll for a safepoint. */
static __always_inline bool is_about_to_return(__u64 code, __u8 last)
{
	const __u8 pop_bp = 0x5d, leave = 0xc9, ret = 0xc3;
	const __u32 compare_sp = 0x3b49, jump_if_above = 0x870f, test_page = 0x0585;
	const __u32 load_page = 0x8b4d, test_and_return = 0xc3028541;

	if ((last == pop_bp || last == leave) &&
	    (begins_with(code, compare_sp, 2) || begins_with(code, load_page, 2)))
		return true;
	if (begins_with(code, jump_if_above, 2) || begins_with(code, test_page, 2))
		return (__u8)(code >> 48) == ret;
	return begins_with(code, ret, 1) || begins_with(code, test_and_return, 4);
}

/*
 * Of HotSpot's code that was interrupted. Its whole frame has @words, and the prologue goes on for
 * @to_complete bytes:
 *
 *   test the stack; push bp; [mov sp, bp;] sub n, sp; [is the method still valid?]
 *   sub n, sp; save bp; [the same]
 */
static __always_inline struct frame_shape shape_of_frame(const struct code_bytes *bytes,
							 __u32 words, __s64 to_complete)
{
	const __u8 push_bp = 0x55, pop_bp = 0x5d, longest_check = 18;
	const __u32 move_sp = 0xec8b48, short_sub = 0xec8348, long_sub = 0xec8148;
	const __u32 short_save = 0x246c8948, long_save = 0x24ac8948, test_stack = 0x248489;
	__u8 last = bytes->before[sizeof(bytes->before) - 1];
	__u64 code = bytes->at;

	if (begins_with(code, push_bp, 1) && (to_complete > 0 || !words))
		return NO_FRAME;
	if (begins_with(code, pop_bp, 1) || (last == push_bp && begins_with(code, move_sp, 3)))
		return (struct frame_shape){ 2, true };
	if (is_about_to_return(code, last))
		return NO_FRAME;
	if (to_complete <= 0)
		return (struct frame_shape){ words };
	if (begins_with(code, short_sub, 3) || begins_with(code, long_sub, 3))
		return (struct frame_shape){ 1 + (last == push_bp || last == move_sp >> 16), true };
	if (begins_with(code, short_save, 4) || begins_with(code, long_save, 4))
		return (struct frame_shape){ words, true, true };
	if (begins_with(code, test_stack, 3) || to_complete > longest_check)
		words = 1;
	return (struct frame_shape){ words, true };
}

struct caller_guess {
	__u64 slot; /* of the return address; if 0, that is @pc */
	__u64 pc, sp;
	bool has_saved_sp; /* two words below @slot, so @sp is not needed */
	bool has_saved_fp; /* just below @slot */
};

static __always_inline struct caller_guess guess_by_size(const struct jit_frame *frame, __u64 words)
{
	__u64 sp = frame->sp + 8 * words;

	return (struct caller_guess){ sp - 8, 0, sp, .has_saved_fp = words > 1 };
}

/* All zeroes if the shape does not tell. */
static __always_inline struct caller_guess guess_by_shape(const struct jit_frame *frame,
							  struct frame_shape shape)
{
	return shape.words ? guess_by_size(frame, shape.words) : (struct caller_guess){ 0 };
}

#define TRANSITS 5
/* The arguments and locals of a method take no more. */
#define TRANSIT_REACH (16 * 1024)

/*
 * On the way into an interpreted method, r13 has the caller's sp, and ax the return address while
 * the locals are pushed. On the way out they are in bx and r13.
 */
static __always_inline struct caller_guess
guess_in_transit(const struct registers *regs, __u32 number, __u32 major __attribute__((unused)))
{
	__u64 sp = regs->values[X86_SP], bp = regs->values[X86_BP], r13 = regs->values[X86_R13];
	bool enters = r13 - sp < TRANSIT_REACH;
	__u64 caller_sp = enters ? r13 : regs->values[X86_BX];

	if (caller_sp - sp >= TRANSIT_REACH)
		caller_sp = sp + 8;
	switch (number) {
	case 0: /* its frame is half built */
		return (struct caller_guess){ bp - sp < BELOW_INTERPRETED_FRAME ? bp + 8 : 0, 0,
					      caller_sp, bp != sp, true };
	case 1:
		return (struct caller_guess){ 0, enters ? 0 : r13, caller_sp };
	case 2:
		return (struct caller_guess){ sp, 0, caller_sp };
	case 3:
		return (struct caller_guess){ 0, regs->values[X86_AX], caller_sp };
	default: /* it has just pushed bp */
		return (struct caller_guess){ enters ? sp + 8 : 0, 0, caller_sp };
	}
}

/* Which of these a frame of V8 has depends on its type. */
struct v8_frame {
	__u64 outer_exit; /* an entry frame's: the fp of the frame that has called out, or 0 */
	__u64 others[2];
	__u64 bytecode_offset, bytecode, argument_count, function, context;
	__u64 caller_fp; /* fp points here */
	__u64 return_address;
};

#define BELOW_V8_FRAME __builtin_offsetof(struct v8_frame, caller_fp)
