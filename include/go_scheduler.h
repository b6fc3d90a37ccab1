/* The way from Go's scheduler's stack back to the goroutine that it works for. For step.h alone. */
#pragma once

#include "walk_state.h"

/* Offsets in a goroutine: g.m, and of its saved registers g.sched.sp, pc and lr. */
#define GO_ITS_THREAD 48
#define GO_SAVED_SP   56
#define GO_SAVED_PC   64
#define GO_SAVED_LINK 96
/* m.curg. A thread begins with m.g0, the scheduler's own goroutine. */
#define GO_CURRENT 192
/* Go 1.25 has a word less among saved registers, which lie before both of those last two. */
#define GO_SHRINKAGE 8

struct goroutine {
	__u64 address; /* 0 if the scheduler works for none */
	__u64 shrinkage;
};

/* The pointers must all lead back, for C may have taken Go's register. False if they do not. */
static __always_inline bool find_goroutine(struct walker *walker, struct goroutine *found)
{
	__u64 scheduler = register_value(&walker->state.regs, REGISTER_GOROUTINE), thread, word;

	if (!walker_read(walker, scheduler + GO_ITS_THREAD, &thread) ||
	    !walker_read(walker, thread, &word) || word != scheduler)
		return false;
	for (found->shrinkage = 0; found->shrinkage <= GO_SHRINKAGE;
	     found->shrinkage += GO_SHRINKAGE)
		if (walker_read(walker, thread + GO_CURRENT - found->shrinkage, &found->address) &&
		    found->address != scheduler &&
		    walker_read(walker, found->address + GO_ITS_THREAD, &word) && word == thread)
			return true;
	found->address = 0;
	return true;
}

/* From morestack() to the function that has called it, before that made its frame. */
static __always_inline enum walk_end step_to_goroutine(struct walker *walker)
{
	struct walk_state *state = &walker->state;
	struct goroutine goroutine;
	__u64 sp, ip, link = 0;

	if (!find_goroutine(walker, &goroutine))
		return WALK_UNREADABLE;
	if (!goroutine.address)
		return WALK_WHOLE;
	if (!walker_read(walker, goroutine.address + GO_SAVED_SP, &sp) ||
	    !walker_read(walker, goroutine.address + GO_SAVED_PC, &ip) ||
	    (HAS_LINK_REGISTER &&
	     !walker_read(walker, goroutine.address + GO_SAVED_LINK - goroutine.shrinkage, &link)))
		return WALK_UNREADABLE;
	register_forget(&state->regs, REGISTER_FP);
	register_set(&state->regs, REGISTER_RETURN, link);
	register_set(&state->regs, REGISTER_SP, sp);
	register_set(&state->regs, REGISTER_IP, ip);
	state->guessed = false;
	/* The scheduler may be about to run another, which has yet to begin. */
	state->is_unproven = true;
	return WALK_GOES_ON;
}
