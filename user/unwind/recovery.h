/*
 * Two ways to find the caller of generated code that keeps no frame pointer. Each only proposes
 * one: the walk must then get from there to its thread's entry point.
 *
 * Neither takes just any return address that lies on the stack. A frame has slots that it has not
 * written, and what earlier calls have left in those leads to the entry point as well.
 */
#pragma once

#include "tables/call_site.h"
#include "unwind/stack_copy.h"
#include "walk_state.h"

/* How far above sp the frame of a dispatcher may end. */
#define DISPATCHER_REACH 512

/* Follows the code, which @memory must have too, to its return. False if that is not near. */
bool step_by_looking_ahead(struct walk_state *state, const struct stack_copy *memory);

/* For the return address at @slot, which follows @site. False unless that calls a dispatcher. */
bool step_over_dispatcher(struct walk_state *state, const struct stack_copy *memory, u64 slot,
			  const struct call_site *site);
