/*
 * The walk of a native stack, a frame at a time. This source runs in the kernel, on the stack
 * copies that the kernel hands over, and in the tests.
 *
 * Whoever includes it first defines struct walker, with a struct walk_state named @state, and then
 * defines the five functions declared below.
 */
#pragma once

#include "abi.h"
#include "script/entry.h"
#include "unwind_row.h"
#include "walk_state.h"

/* Reads 8 bytes of the stack. */
static bool walker_read(struct walker *walker, __u64 address, __u64 *word);
/* 4 bytes of the instruction at which the thread was interrupted; 0 if they are not at hand. */
static __u32 walker_leaf_code(struct walker *walker);
/* Sets @rule and state.in_file. WALK_BAD_RULE if there is no code at @address. */
static enum walk_end walker_find_rule(struct walker *walker, __u64 address,
				      struct unwind_rule *rule);
/* Then: WALK_BAD_RULE if the instruction that ends at @ip can be read, and is no call. */
static enum walk_end walker_check_call(struct walker *walker, __u64 ip);
/* Keeps a frame. Follows a walker_find_rule() for the same code. */
static void walker_add_frame(struct walker *walker, __u64 address);

/*
 * The ABI ends a chain of frames with a null frame pointer. But code that keeps none may hold a
 * zero there anywhere, so believe it only after a real chain, and near the top of a known stack.
 */
static __always_inline bool ends_frame_chain(const struct walk_state *state)
{
	return state->guessed && state->in_file &&
	       (!state->main_stack ||
		register_value(&state->regs, REGISTER_SP) + ENTRY_FRAME_SIZE >= state->main_stack);
}

/*
 * Many makers of threads and fibers end the stack with a null return address. But assembly whose
 * directives are wrong has any word for one, so believe only a described frame that makes a call.
 */
static __always_inline bool is_first_on_stack(const struct walk_state *state, __u64 cfa)
{
	return !state->interrupted && !state->main_stack && cfa % 16 == 0 &&
	       cfa - register_value(&state->regs, REGISTER_SP) > PUSHED_BY_CALL;
}

#include "go_scheduler.h"
#include "step.h"

/* In a JVM's code, only the script frames tell where a caller is. @anchor is 0 if they do not. */
static __always_inline void follow_anchor(struct walk_state *state, __u32 anchor,
					  struct unwind_rule *rule)
{
	if (anchor & ANCHOR_IS_LOOSE)
		*rule = rule_without_frame();
	else if (anchor)
		*rule = rule_of_anchor(distance_to_anchor(&state->regs, anchor));
	else
		register_set(&state->regs, REGISTER_FP, 0);
}

/* Keeps the current frame, if it is certain, and finds its rule. */
static __always_inline enum walk_end take_frame(struct walker *walker, struct unwind_rule *rule)
{
	struct walk_state *state = &walker->state;
	__u64 ip = register_value(&state->regs, REGISTER_IP);
	__u64 address = address_in_function(state);
	enum walk_end end = walker_find_rule(walker, address, rule);

	if (end == WALK_BAD_RULE && state->guessed)
		return WALK_NO_RULE;
	if (end != WALK_GOES_ON && end != WALK_NEEDS_TABLE)
		return end;
	if (rule_is(*rule, RULE_PLANTED) && !state->interrupted)
		return WALK_WHOLE;
	/* Nothing calls a signal trampoline: the return address is its first instruction. */
	if (rule_is(*rule, RULE_SIGNAL))
		address = ip;
	else if (state->is_unproven && end == WALK_GOES_ON)
		end = walker_check_call(walker, ip);
	if (end == WALK_BAD_RULE)
		return end;
	if (state->depth >= state->max_depth)
		return WALK_TRUNCATED;
	walker_add_frame(walker, address);
	state->depth++;
	return end;
}

static __always_inline enum walk_end walk_step(struct walker *walker)
{
	struct unwind_rule rule = NO_RULE;
	enum walk_end end = take_frame(walker, &rule);

	return end == WALK_GOES_ON ? apply_rule(walker, rule) : end;
}
