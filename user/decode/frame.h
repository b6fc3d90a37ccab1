/*
 * What can be known of a function's frame without running it: which registers point into the
 * stack, and where the few registers of the caller are that a walk needs.
 */
#pragma once

#include "abi.h"
#include "decode/instruction.h"

struct value {
	enum {
		VALUE_UNKNOWN,
		VALUE_NUMBER,
		VALUE_STACK,	 /* the CFA + @number */
		VALUE_REALIGNED, /* what sp was when it had just been lost from sight, + @number */
		VALUE_CALLERS,	 /* what the caller had in the register of that @number */
		VALUE_LOADED,	 /* whatever lay at the CFA + @number */
	} kind;
	s32 number;
};

enum saved {
	SAVED_RETURN,
	SAVED_FP,
	SAVED_OTHER_BASE,
	SAVED_SP, /* any VALUE_STACK, in a realigned frame */
	SAVES,
};

struct frame {
	struct value registers[REGISTER_COUNT + 1]; /* NO_REGISTER is always unknown */
	struct save {
		struct value address, content;
	} saves[SAVES];
};

/* The register of which each save but the last keeps the caller's value. */
extern const u8 saved_registers[SAVED_SP];

/* At a function's first instruction. */
void frame_init(struct frame *frame);
/* Moves on past @instruction. A call has then returned. */
void frame_apply(struct frame *frame, const struct instruction *instruction);

/* Whether sp and the return address are where a call leaves them. */
bool frame_is_empty(const struct frame *frame);
/* Whether the ABI lets a function make a call from here. */
bool frame_may_call(const struct frame *frame);

static inline bool same_value(struct value a, struct value b)
{
	return a.kind == b.kind && a.number == b.number;
}

static inline bool holds_callers(const struct frame *frame, u8 reg, u8 callers)
{
	return same_value(frame->registers[reg], (struct value){ VALUE_CALLERS, callers });
}
