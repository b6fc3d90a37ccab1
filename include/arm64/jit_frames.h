/*
 * What the walkers of HotSpot and V8 know of arm64: the frames, and the code that builds them.
 * include/x86/jit_frames.h says what each function is for.
 */
#pragma once

#include "instructions.h"
#include "registers.h"

struct jit_frame {
	__u64 pc, sp, fp;
	__u64 link; /* of a frame that was interrupted, and else 0 */
};

static __always_inline struct jit_frame jit_frame_of(const struct registers *regs)
{
	return (struct jit_frame){ regs->values[ARM64_PC], regs->values[ARM64_SP],
				   regs->values[ARM64_FP],
				   register_is_known(regs, ARM64_LR) ? regs->values[ARM64_LR] : 0 };
}

#define CODE_BEFORE 4

struct code_bytes {
	__u32 before[CODE_BEFORE];
	__u32 at, next;
};

static __always_inline bool follows_call(const struct code_bytes *code)
{
	__u32 last = code->before[CODE_BEFORE - 1];

	return is_direct_call(last) || is_indirect_call(last);
}

static __always_inline __u64 call_target(const struct code_bytes *code, __u64 pc)
{
	const __u32 *before = code->before, move = 0xffe0001f, add_to_x8 = 0x91000108;
	const __u32 call_x8 = 0xd63f0100, lowest = 0xd2800008, middle = 0xf2a00008,
		    high = 0xf2c00008;
	__u64 page = page_loaded_by(before[1], pc - 3ULL * INSTRUCTION_SIZE);

	if (is_direct_call(before[3]))
		return pc - INSTRUCTION_SIZE + branch_distance(before[3]);
	if (before[3] != call_x8)
		return 0;
	if (page && (before[2] & 0xffc003ff) == add_to_x8)
		return page + bits_of(before[2], 10, 12);
	if ((before[0] & move) != lowest || (before[1] & move) != middle ||
	    (before[2] & move) != high)
		return 0;
	return (__u64)bits_of(before[2], 5, 16) << 32 | (__u64)bits_of(before[1], 5, 16) << 16 |
	       bits_of(before[0], 5, 16);
}

/* The instruction that begins at byte @index of the sixteen, or 0. */
static __always_inline __u32 instruction_at(const struct code_bytes *code, __u32 index)
{
	return index % INSTRUCTION_SIZE ? 0 : code->before[index / INSTRUCTION_SIZE % CODE_BEFORE];
}

static __always_inline __s32 jump_back_to(const struct code_bytes *code, __u32 index)
{
	__u32 jump = instruction_at(code, index);

	return branch_distance(jump) < 0 && !is_direct_call(jump)
		       ? (__s32)index + branch_distance(jump)
		       : 0;
}

static __always_inline __s32 loop_back_to(const struct code_bytes *code, __u32 index)
{
	return is_jump(instruction_at(code, index)) ? jump_back_to(code, index) : 0;
}

static __always_inline bool is_end_of_count(const struct code_bytes *code, __u32 index)
{
	const __u32 jump = instruction_at(code, index), less = 0xb, greater = 0xc;

	return tests_flags(jump) && (jump % 16 == less || jump % 16 == greater);
}

static __always_inline __u32 jump_ahead_to(const struct code_bytes *code, __u32 index)
{
	__u32 jump = instruction_at(code, index);

	return branch_distance(jump) > 0 && !is_direct_call(jump) ? index + branch_distance(jump)
								  : 0;
}

#define V8_EXIT_SIZE	  4
#define V8_CODE_ALIGNMENT 32

#define USER_ADDRESS_BITS 48

static __always_inline __u64 uncolor_reference(__u64 word)
{
	return word >> 16;
}

#define REGISTER_BYTECODE 22
/* The top of the interpreter's own stack, which lies within its frame. */
#define REGISTER_OPERANDS 20
/* In which a caller gives the interpreter its sp. */
#define REGISTER_CALLER_SP(major) ((major) < 20 ? 13 : 19)

/* JDK 8 lacks the mirror and the word above, so there the members before lie two words higher. */
struct interpreted_frame {
	__u64 bytecode, locals, cache, mirror, widest_sp, profile, method, last_sp, caller_sp;
	__u64 caller_fp; /* fp points here */
	__u64 return_address;
};

#define BELOW_INTERPRETED_FRAME	      __builtin_offsetof(struct interpreted_frame, caller_fp)
#define INTERPRETED_FRAME_SIZE(major) (BELOW_INTERPRETED_FRAME + 8 - 16 * ((major) <= 8))
#define BELOW_CALL_WRAPPER	      64

static __always_inline __u64 saved_bytecode(const struct interpreted_frame *slots, __u32 major)
{
	return major <= 8 ? slots->cache : slots->bytecode;
}

/* The interpreter makes room for all of a frame at once, fills it, and only then lowers sp again.
 */
static __always_inline bool is_in_transit(const struct jit_frame *frame, __u64 last_sp, __u32 major)
{
	return last_sp || (frame->link && frame->fp - frame->sp == INTERPRETED_FRAME_SIZE(major));
}

static __always_inline bool is_in_call_stub(__u64 pc, __u64 its_return)
{
	return pc - (its_return - 80) < 80 + 64;
}

struct frame_shape {
	__u32 words;
	bool is_partial;
	bool has_kept_fp; /* and the link register too; @words may then be 0 */
};

#define NO_FRAME ((struct frame_shape){ 0, true, true })

/* ldr wzr, [a register] */
static __always_inline bool is_poll(__u64 code)
{
	return ((__u32)code & 0xfffffc1f) == 0xb940001f;
}

/*
 * HotSpot builds a frame in one of two ways, by its size, and takes it down in reverse:
 *
 *   test the stack; sub n, sp; store the record at the top; [is the method still valid?]
 *   test the stack; push the record; sub n, sp; [the same]
 *
 * After that there is only a poll for a safepoint.
 */
static __always_inline struct frame_shape shape_of_frame(const struct code_bytes *code, __u32 words,
							 __s64 to_complete)
{
	const struct frame_shape record = { 2, true }, room = { words, true, true };
	struct frame_shape shape = to_complete > 0 ? NO_FRAME : (struct frame_shape){ words };

	if (pops_record(code->at) ||
	    (code->at == MOV_SP_TO_FP && pushes_record(code->before[CODE_BEFORE - 1])))
		return record;
	if (words && (stores_record(code->at) ||
		      (raises_sp(code->at) && loads_record(code->before[CODE_BEFORE - 1]))))
		return room;
	if (code->at == RET || code->next == RET || (pushes_record(code->at) && !words))
		return NO_FRAME;
	for (int i = 0; i < CODE_BEFORE; i++) {
		__u32 done = code->before[i];

		if (done == RET || is_jump(done))
			shape = to_complete > 0 ? NO_FRAME : (struct frame_shape){ words };
		else if (pops_record(done) ||
			 (i && raises_sp(done) && loads_record(code->before[i - 1])))
			shape = NO_FRAME;
		else if (to_complete > 0 && pushes_record(done))
			shape = record;
		else if (to_complete > 0 && (stores_record(done) || lowers_sp(done)))
			shape = (struct frame_shape){ words, true };
	}
	return shape;
}

struct caller_guess {
	__u64 slot, pc, sp;
	bool has_saved_sp, has_saved_fp;
};

static __always_inline struct caller_guess guess_by_size(const struct jit_frame *frame, __u64 words)
{
	__u64 sp = frame->sp + 8 * words;

	return (struct caller_guess){ sp - 8, 0, sp, .has_saved_fp = true };
}

/* An fp that is at sp shows a record there, whatever the shape says. */
static __always_inline struct caller_guess guess_by_shape(const struct jit_frame *frame,
							  struct frame_shape shape)
{
	if (frame->fp == frame->sp)
		return guess_by_size(frame, 2);
	if (shape.has_kept_fp)
		return (struct caller_guess){ 0, frame->link, frame->sp + 8ULL * shape.words };
	return shape.words ? guess_by_size(frame, shape.words) : (struct caller_guess){ 0 };
}

#define TRANSITS      6
#define TRANSIT_REACH (16 * 1024)

/*
 * All the way into and out of an interpreted method, the link register has the return address. The
 * caller's sp may be on either side of the present one, since the interpreter reuses the room that
 * it does not need.
 */
static __always_inline struct caller_guess guess_in_transit(const struct registers *regs,
							    __u32 number, __u32 major)
{
	const struct jit_frame frame = jit_frame_of(regs);
	__u64 given = regs->values[REGISTER_CALLER_SP(major)];
	bool enters = !(given % 16) && given - frame.sp + TRANSIT_REACH < 2 * TRANSIT_REACH;
	bool has_record = frame.fp - frame.sp <= INTERPRETED_FRAME_SIZE(major);

	switch (number) {
	case 0: /* its frame is half built */
		return (struct caller_guess){ has_record ? frame.fp + 8 : 0, 0, given,
					      !enters || frame.fp == frame.sp, true };
	case 1:
		return (struct caller_guess){ 0, enters && !has_record ? frame.link : 0, given };
	case 2:
		return (struct caller_guess){ 0, has_record ? 0 : frame.link,
					      regs->values[REGISTER_OPERANDS] & ~15ULL };
	default: /* an adapter may have pushed a pair of registers, and then a record */
		if (has_record)
			return (struct caller_guess){ frame.fp + 8, 0, frame.fp + 32, false, true };
		return (struct caller_guess){ 0, frame.link, frame.sp + 16ULL * (number - 3) };
	}
}

struct v8_frame {
	__u64 bytecode_offset, bytecode;
	union {
		__u64 argument_count, outer_exit;
	};
	__u64 function, context;
	__u64 caller_fp; /* fp points here */
	__u64 return_address;
};

#define BELOW_V8_FRAME __builtin_offsetof(struct v8_frame, caller_fp)
