/* Four bytes, of which all zeroes is no rule. */
#pragma once

#include "registers.h"

struct unwind_rule {
	__u16 frame_size;
	__u8 is_trampoline, is_involved;
};

static __always_inline bool rule_is_none(struct unwind_rule rule)
{
	return !rule.frame_size && !rule.is_trampoline && !rule.is_involved;
}

static __always_inline bool rule_is_signal_frame(struct unwind_rule rule)
{
	return rule.is_trampoline;
}

static __always_inline bool rule_needs_full(struct unwind_rule rule, bool all_registers)
{
	return rule.is_involved || (all_registers && rule.frame_size);
}
