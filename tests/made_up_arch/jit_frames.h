/* include/x86/jit_frames.h says what each of these is. */
#pragma once

#include "registers.h"

#define REGISTER_BYTECODE	      22
#define BELOW_INTERPRETED_FRAME	      72
#define INTERPRETED_FRAME_SIZE(major) 80
#define BELOW_CALL_WRAPPER	      64
#define BELOW_V8_FRAME		      48
#define TRANSITS		      1
#define V8_EXIT_SIZE		      8

struct jit_frame {
	__u64 pc, sp, fp;
};

struct code_bytes {
	__u32 before[2], at;
};

struct interpreted_frame {
	__u64 bytecode, locals, others[4], method, last_sp, caller_sp, caller_fp, return_address;
};

struct v8_frame {
	__u64 outer_exit, bytecode_offset, bytecode, other, function, context;
	__u64 caller_fp, return_address;
};

struct frame_shape {
	__u32 words;
	bool is_partial, has_kept_fp;
};

struct caller_guess {
	__u64 slot, pc, sp;
	bool has_saved_sp, has_saved_fp;
};

static __always_inline struct jit_frame jit_frame_of(const struct registers *regs)
{
	return (struct jit_frame){ regs->bank[REGISTER_IP], regs->bank[REGISTER_SP],
				   regs->bank[REGISTER_FP] };
}

static __always_inline bool follows_call(const struct code_bytes *code)
{
	return code->before[1] >> 31;
}

static __always_inline __u64 call_target(const struct code_bytes *code, __u64 pc)
{
	return pc + (__u16)code->before[1];
}

static __always_inline __s32 jump_back_to(const struct code_bytes *code, __u32 index)
{
	return -(__u16)code->before[index / 4 % 2];
}

static __always_inline __s32 loop_back_to(const struct code_bytes *code, __u32 index)
{
	return code->at & 1 ? jump_back_to(code, index) : 0;
}

static __always_inline __u32 jump_ahead_to(const struct code_bytes *code, __u32 index)
{
	return (__u16)code->before[index / 4 % 2];
}

static __always_inline bool is_end_of_count(const struct code_bytes *code, __u32 index)
{
	return code->at >> index & 1;
}

static __always_inline bool is_poll(__u64 code)
{
	return !(__u8)code;
}

static __always_inline bool is_in_call_stub(__u64 pc, __u64 its_return)
{
	return its_return - pc < 128;
}

static __always_inline struct frame_shape shape_of_frame(const struct code_bytes *bytes,
							 __u32 words, __s64 to_complete)
{
	return (struct frame_shape){ bytes->at ? words : 0, to_complete > 0 };
}

static __always_inline struct caller_guess guess_by_size(const struct jit_frame *frame, __u64 words)
{
	return (struct caller_guess){ frame->sp + 8 * (words - 1), 0, frame->sp + 8 * words };
}

static __always_inline struct caller_guess guess_in_transit(const struct registers *regs,
							    __u32 number)
{
	return (struct caller_guess){ 0, regs->bank[30 + number], regs->bank[REGISTER_SP] };
}
