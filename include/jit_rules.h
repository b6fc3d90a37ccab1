/*
 * The native frames of code that an interpreter's JIT has made. It has no unwind information, and
 * on a machine without a link register, mostly no frame pointer. But it keeps no calls of scripts
 * on the native stack, so all of it has one frame, which the description tells the kind of.
 */
#pragma once

#include "script/description.h"
#include "walk.h"

#define FURTHEST_JIT_RETURN 12 /* in words above sp */
/* What calls the JIT's code is in the source file of the loop. That code can call it directly. */
#define NEAR_THE_LOOP	 (512 * 1024ULL)
#define NEAR_THE_RUNTIME (2ULL << 30)

static __always_inline bool is_near(__u64 address, __u64 other, __u64 distance)
{
	return address - other + distance < 2 * distance;
}

/* Where the loop has all of its frame. */
static __always_inline __u64 middle_of_loop(const struct evaluation_loop *loop)
{
	return loop->parts[0].offset + loop->parts[0].size / 2;
}

/* For JIT_TAKES_LOOPS_FRAME, from the rule at middle_of_loop(). */
static __always_inline struct unwind_rule rule_in_loops_frame(struct unwind_rule rule)
{
	rule.is_derived = true;
	return HAS_LINK_REGISTER || rule_needs_full(rule, false) || rule_is_none(rule) ? NO_RULE
										       : rule;
}

/*
 * For JIT_SAVES_REGISTERS. Nothing but those lies below the return address, so that is the first
 * word that follows a call near the @loop. @rule stays as it is if there is none.
 */
static __always_inline enum walk_end find_rule_by_return(struct walker *walker, __u64 loop,
							 struct unwind_rule *rule)
{
	const struct registers *regs = &walker->state.regs;
	__u64 sp = register_value(regs, REGISTER_SP), word;

	if (HAS_LINK_REGISTER ||
	    !is_near(register_value(regs, REGISTER_IP), loop, NEAR_THE_RUNTIME))
		return WALK_GOES_ON;
	for (__u32 i = 0; i < FURTHEST_JIT_RETURN && walker_read(walker, sp + 8ULL * i, &word);
	     i++) {
		enum walk_end end = is_near(word, loop, NEAR_THE_LOOP)
					    ? walker_check_call(walker, word)
					    : WALK_BAD_RULE;

		if (end == WALK_BAD_RULE)
			continue;
		/* A frame pointer that is below that is its own, and knows better. */
		if (!register_is_known(regs, REGISTER_FP) ||
		    register_value(regs, REGISTER_FP) - sp > 8ULL * i)
			*rule = rule_of_pushes(8 * i);
		return end;
	}
	return WALK_GOES_ON;
}
