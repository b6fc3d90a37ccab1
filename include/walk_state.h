/* Where a walk of a user stack stands, and how it can end. */
#pragma once

#include "registers.h"

enum walk_end {
	WALK_GOES_ON,
	WALK_WHOLE,	 /* reached the thread's entry point */
	WALK_TRUNCATED,	 /* reached the depth limit */
	WALK_NO_RULE,	 /* no unwind information, and no usable frame pointer */
	WALK_UNREADABLE, /* the stack is paged out, or was not copied that far */
	WALK_BAD_RULE,	 /* a rule led to something that is no caller */
	/* For these the kernel hands the walk to userspace: */
	WALK_NEEDS_TABLE,
	WALK_NEEDS_FULL_RULE,
	WALK_NEEDS_MAPPING,
	WALK_NEEDS_RECOVERY, /* it has failed at generated code */
	/* Only there: */
	WALK_STALLED, /* the stack of a waiting thread could not be read in time */
	WALK_NO_FILE, /* WALK_NO_RULE, in a file that was out of reach */
	WALK_ENDS,
};

/* The frame that a walk is in. */
struct walk_state {
	struct registers regs;
	__u64 main_stack; /* the sp with which the process started, if we are on that stack */
	__u32 depth;	  /* frames taken so far */
	__u32 max_depth;
	__u8 interrupted; /* ip is the next instruction to run, not a return address */
	__u8 guessed;	  /* the frame pointer led here */
	__u8 in_file;	  /* the code at ip comes from a file */
	__u8 is_unproven; /* a derived rule led here, so ip has yet to be seen to follow a call */
	__u8 reserved[4];
};
ASSERT_SIZE(struct walk_state, sizeof(struct registers) + 24);

/* Goes to the first frame, whose registers are @start. */
static __always_inline void walk_begin(struct walk_state *state, const struct registers *start)
{
	state->regs = *start;
	state->depth = 0;
	state->interrupted = true;
	state->guessed = state->is_unproven = false;
}

/* Where calls do not push their return address, a step by frame pointer gives a lower bound. */
static __always_inline bool knows_sp(const struct walk_state *state)
{
	return !HAS_LINK_REGISTER || !state->guessed;
}

/* Unless it knows sp: the callee's locals may lie above that, but not above this frame's record. */
static __always_inline __u64 above_callee(const struct walk_state *state)
{
	return register_value(&state->regs, REGISTER_FP)
		       ?: register_value(&state->regs, REGISTER_SP);
}

/* A return address may belong to the next function; the call before it never does. */
static __always_inline __u64 address_in_function(const struct walk_state *state)
{
	return register_value(&state->regs, REGISTER_IP) - !state->interrupted;
}

/* After a stop for want of something: has the next step take the last frame again, if it must. */
static __always_inline void walk_prepare_retry(struct walk_state *state, enum walk_end end)
{
	state->depth -= end == WALK_NEEDS_TABLE || end == WALK_NEEDS_FULL_RULE;
}
