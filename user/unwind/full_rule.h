/*
 * The whole DWARF rule at one address, for the few frames that a table's row cannot describe. As
 * flat tables it is one array of operations for the CFA, then one for each register.
 */
#pragma once

#include "tables/flat.h"
#include "unwind/stack_copy.h"
#include "walk_state.h"

/* As libdw gives it. A register without operations is not saved in this frame. */
struct dwarf_operation {
	u64 code; /* DW_OP_* */
	u64 first, second;
};

/* Steps to the caller. WALK_NEEDS_FULL_RULE if an earlier step left a register unknown. */
enum walk_end full_rule_step(const byte_vec *rule, const struct stack_copy *stack,
			     struct walk_state *state);
