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

/* False if that must wait. Where nothing can be learnt, @site stays as it is. */
typedef bool call_site_finder(const void *context, u64 return_address, struct call_site *site);

/* Follows the code, which @memory must have too, to its return. False if that is not near. */
bool step_by_looking_ahead(struct walk_state *state, const struct stack_copy *memory);

/* To the caller of the dispatcher whose frame the code runs in. WALK_NEEDS_TABLE if it must wait.
 */
enum walk_end step_by_dispatcher(struct walk_state *state, const struct stack_copy *memory,
				 call_site_finder *find, const void *context);
