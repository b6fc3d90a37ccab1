/* Moves the walker to the caller. */
#pragma once

#include "rule.h"
#include "walk_state.h"

static __always_inline struct unwind_rule rule_of_trampoline(const struct registers *regs)
{
	return (struct unwind_rule){ register_is_known(regs, REGISTER_FP) ? 0 : 16 };
}

static __always_inline struct unwind_rule rule_of_anchor(__u32 distance)
{
	return (struct unwind_rule){ (__u16)(distance + 8) };
}

static __always_inline enum walk_end apply_rule(struct walker *walker, struct unwind_rule rule)
{
	struct registers *regs = &walker->state.regs;
	__u64 sp = rule.frame_size ? register_value(regs, REGISTER_SP) + rule.frame_size
				   : register_value(regs, REGISTER_FP);
	__u64 ip;

	if (walker->state.depth == 1 && !walker_leaf_code(walker))
		return WALK_NO_RULE;
	if (!walker_read(walker, sp - 8, &ip))
		return WALK_UNREADABLE;
	register_set(regs, REGISTER_SP, sp);
	register_set(regs, REGISTER_IP, ip);
	walker->state.interrupted = false;
	return WALK_GOES_ON;
}
