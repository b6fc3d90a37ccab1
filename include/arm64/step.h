/* The step from a frame to its caller on arm64. Only walk.h includes this. */
#pragma once

#include "instructions.h"
#include "rule.h"
#include "stack_piece.h"
#include "walk_state.h"

/*
 * x19 to x28. Rows do not say where they are saved, so they are lost with the first frame. Scratch
 * registers are kept: a rule can name one across a call only if the callee leaves it alone.
 */
#define UNTRACKED_REGISTERS (REGISTER_BIT(ARM64_FP) - REGISTER_BIT(19))

#define RECORD_SIZE 16

/* Moves to a caller whose fp is already in place. */
static __always_inline enum walk_end return_to(struct walk_state *state, __u64 word, __u64 sp)
{
	register_set(&state->regs, ARM64_PC, code_address(&state->regs, word));
	register_set(&state->regs, ARM64_SP, sp);
	register_forget(&state->regs, ARM64_LR);
	state->interrupted = false;
	return WALK_GOES_ON;
}

static __always_inline enum walk_end step_by_register(struct walk_state *state,
						      struct unwind_rule rule)
{
	__u32 number = rule.slot & 31;

	if (state->guessed)
		return WALK_NO_RULE;
	if (!register_is_known(&state->regs, number))
		return number == ARM64_LR ? WALK_BAD_RULE : WALK_NEEDS_FULL_RULE;
	if (rule.words)
		state->regs.known &= ~UNTRACKED_REGISTERS;
	if (rule.fp != FP_UNCHANGED)
		register_forget(&state->regs, ARM64_FP);
	return return_to(state, state->regs.values[number],
			 state->regs.values[ARM64_SP] + 8ULL * rule.words);
}

/*
 * A frame record does not say where its frame ends, so after a step by frame pointer the sp is only
 * a lower bound. The caller's own record, which fp then points to, gives it back.
 */
static __always_inline __u64 sp_by_record(const struct walk_state *state, struct unwind_rule rule)
{
	__s64 slot = rule.slot < 0 ? rule.slot + rule.words : rule.slot;

	return state->regs.values[ARM64_FP] + 8 - 8 * slot;
}

static __always_inline enum walk_end step_by_cfa(struct walker *walker, struct unwind_rule rule)
{
	struct walk_state *state = &walker->state;
	__u64 base = state->regs.values[ARM64_SP], cfa, slot, word;

	if (rule.kind == RULE_FROM_FP) {
		if (!register_is_known(&state->regs, ARM64_FP))
			return WALK_NEEDS_FULL_RULE;
		base = state->regs.values[ARM64_FP];
	} else if (state->guessed && rule.kind != RULE_ANCHOR) {
		base = sp_by_record(state, rule);
		if (rule.fp != FP_IN_RECORD || !state->regs.values[ARM64_FP] || base % 16)
			return WALK_NO_RULE;
	}
	cfa = base + 8ULL * rule.words;
	slot = (rule.slot < 0 ? cfa : base) + 8LL * rule.slot;
	if (cfa <= state->regs.values[ARM64_SP])
		return WALK_BAD_RULE;

	state->regs.known &= ~UNTRACKED_REGISTERS;
	if (rule.fp == FP_IN_RECORD && walker_read(walker, slot - 8, &word))
		register_set(&state->regs, ARM64_FP, word);
	else if (rule.fp != FP_UNCHANGED)
		register_forget(&state->regs, ARM64_FP);
	if (!walker_read(walker, slot, &word))
		return WALK_UNREADABLE;
	state->guessed = false;
	/* An entry point that jumps to C, as musl's does, has cleared both. */
	if (!code_address(&state->regs, word) &&
	    (is_first_on_stack(state, cfa) || (!state->regs.values[ARM64_FP] && state->main_stack &&
					       cfa + ENTRY_FRAME_SIZE >= state->main_stack)))
		return WALK_WHOLE;
	return return_to(state, word, cfa);
}

/* apply_rule() for a compiler's usual rule, within @piece. For any other it changes nothing. */
static __always_inline bool take_usual_step(struct walk_state *state, struct unwind_rule rule,
					    struct stack_piece piece)
{
	struct registers *regs = &state->regs;
	__u64 base = regs->values[rule.kind == RULE_FROM_FP ? ARM64_FP : ARM64_SP];
	__u64 cfa = base + 8ULL * rule.words, slot = (rule.slot < 0 ? cfa : base) + 8LL * rule.slot;

	if ((rule.kind != RULE_FROM_SP && rule.kind != RULE_FROM_FP) || rule.is_derived ||
	    rule.fp != FP_IN_RECORD || !register_is_known(regs, ARM64_FP) ||
	    cfa <= regs->values[ARM64_SP] || !piece_has(piece, slot, 1) ||
	    !code_address(regs, word_in(piece, slot)))
		return false;
	regs->known &= ~UNTRACKED_REGISTERS;
	regs->values[ARM64_FP] = word_in(piece, slot - 8);
	return_to(state, word_in(piece, slot), cfa);
	return true;
}

/* From where a call would have returned to, to where Go has interrupted the thread. */
static __always_inline enum walk_end undo_injection(struct walker *walker)
{
	struct walk_state *state = &walker->state;
	__u64 link;

	if (!walker_read(walker, state->regs.values[ARM64_SP], &link))
		return WALK_UNREADABLE;
	register_set(&state->regs, ARM64_LR, link);
	state->regs.values[ARM64_SP] += RECORD_SIZE;
	state->interrupted = true;
	return WALK_GOES_ON;
}

static __always_inline enum walk_end step_over_signal(struct walker *walker)
{
	struct walk_state *state = &walker->state;
	__u64 saved = state->regs.values[ARM64_SP] + SIGNAL_FRAME_UCONTEXT + UCONTEXT_REGISTERS;

	if (state->guessed)
		return WALK_NO_RULE;
	for (__u64 number = 0; number < REGISTER_COUNT; number++)
		if (!walker_read(walker, saved + 8 * number, &state->regs.values[number]))
			return WALK_UNREADABLE;
	state->regs.known = ALL_REGISTERS;
	state->interrupted = true;
	return WALK_GOES_ON;
}

/* Go begins a new chain on the scheduler's stack. The record that it has left behind, or 0. */
static __always_inline __u64 record_of_goroutine(struct walker *walker)
{
	struct goroutine goroutine;
	__u64 sp;

	if (!find_goroutine(walker, &goroutine) || !goroutine.address ||
	    !walker_read(walker, goroutine.address + GO_SAVED_SP, &sp))
		return 0;
	return sp ? sp - 8 : 0;
}

/* 32-bit code has frames of several kinds, and nothing tells which. */
static __always_inline enum walk_end step_by_frame_pointer(struct walker *walker, bool same_stack)
{
	struct walk_state *state = &walker->state;
	__u64 record = state->regs.values[ARM64_FP], fp, word;

	if (is_32bit_task(&state->regs))
		return WALK_NO_RULE;
	if (!register_is_known(&state->regs, ARM64_FP))
		return WALK_NEEDS_FULL_RULE;
	if (!record && !same_stack)
		record = record_of_goroutine(walker);
	if (!record)
		return same_stack && ends_frame_chain(state) ? WALK_WHOLE : WALK_NO_RULE;
	/* Go's record lies just below its frame. */
	if (record % 8 || (same_stack && record + RECORD_SIZE <= state->regs.values[ARM64_SP]) ||
	    !walker_read(walker, record, &fp) || !walker_read(walker, record + 8, &word))
		return WALK_NO_RULE;
	if (!fp && !code_address(&state->regs, word))
		return ends_frame_chain(state) ? WALK_WHOLE : WALK_NO_RULE;
	state->regs.values[ARM64_FP] = fp;
	state->regs.known = REGISTER_BIT(ARM64_FP);
	state->guessed = true;
	/* On another stack, all that is known of the caller's sp is its record. */
	return return_to(state, word, same_stack || !fp ? record + RECORD_SIZE : fp);
}

/*
 * At its first and last instructions a function has no record, and the frame pointer would skip its
 * caller. Nor has a linker's stub, which works with x16 and x17.
 */
static __always_inline bool is_outside_frame_record(__u32 code)
{
	const __u32 uprobe = 0xd42000a0, jump_by_x16_or_x17 = 0xd61f0200;

	return code == RET || pushes_record(code) || code == SIGN_RETURN || code == SIGN_RETURN_B ||
	       code == CHECK_RETURN || code == CALL_LANDING_PAD || code == uprobe ||
	       (code & ~0x20U) == jump_by_x16_or_x17;
}

/* For generated code that does no more than push a record and call a function. */
static __always_inline struct unwind_rule rule_of_trampoline(const struct registers *regs)
{
	(void)regs;
	return (struct unwind_rule){ RULE_FROM_SP, FP_IN_RECORD, .slot = 1, .words = 2 };
}

/* For a frame whose return address is @distance above sp, in a record at its top. */
static __always_inline struct unwind_rule rule_of_anchor(__u32 distance)
{
	return (struct unwind_rule){ RULE_ANCHOR, FP_IN_RECORD, -1, .words = distance / 8 + 1 };
}

/* No call pushes anything here, so such a frame has a record to go by. */
static __always_inline struct unwind_rule rule_of_pushes(__u32 distance)
{
	(void)distance;
	return NO_RULE;
}

static __always_inline enum walk_end step_without_rule(struct walker *walker)
{
	struct walk_state *state = &walker->state;
	__u32 code =
		state->depth == 1 && !is_32bit_task(&state->regs) ? walker_leaf_code(walker) : 0;

	if (is_outside_frame_record(code))
		return step_by_register(state, rule_without_frame());
	if (code == MOV_SP_TO_FP)
		register_set(&state->regs, ARM64_FP, state->regs.values[ARM64_SP]);
	return step_by_frame_pointer(walker, true);
}

static __always_inline enum walk_end apply_rule(struct walker *walker, struct unwind_rule rule)
{
	struct walk_state *state = &walker->state;
	enum walk_end end;

	state->is_unproven = rule.is_derived;
	switch (rule.kind) {
	case RULE_GOROUTINE:
		return state->interrupted ? WALK_NO_RULE : step_to_goroutine(walker);
	case RULE_PROBING:
		if (!state->interrupted)
			return WALK_BAD_RULE;
		return return_to(state, state->regs.values[ARM64_LR],
				 state->regs.values[rule.slot & 31] + 8ULL * rule.words);
	case RULE_NONE:
		return rule.is_derived ? WALK_NO_RULE : step_without_rule(walker);
	case RULE_OTHER_STACK:
		return step_by_frame_pointer(walker, false);
	case RULE_ENTRY:
		return WALK_WHOLE;
	case RULE_SIGNAL:
		return step_over_signal(walker);
	case RULE_CLONE:
		if (register_is_known(&state->regs, 0) && !state->regs.values[0])
			return WALK_WHOLE;
		return step_by_register(state, rule_without_frame());
	case RULE_IN_REGISTER:
	case RULE_FROM_SP:
	case RULE_FROM_FP:
	case RULE_ANCHOR:
	case RULE_INJECTED:
		end = rule.kind == RULE_IN_REGISTER || !rule.words ? step_by_register(state, rule)
								   : step_by_cfa(walker, rule);
		return end == WALK_GOES_ON && rule.kind == RULE_INJECTED ? undo_injection(walker)
									 : end;
	default:
		return WALK_NEEDS_FULL_RULE;
	}
}
