/* The step by a whole DWARF rule: see tables/full_rule.h. */
#pragma once

#include "tables/full_rule.h"
#include "unwind/stack_copy.h"
#include "walk_state.h"

/* Steps to the caller. WALK_NEEDS_FULL_RULE if an earlier step left a register unknown. */
enum walk_end full_rule_step(const byte_vec *rule, const struct stack_copy *stack,
			     struct walk_state *state);
