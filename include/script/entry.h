/*
 * Where a native walk and a script walk meet, if the runtime compiles its scripts. The native walk
 * finds the innermost frame of such code. A JVM's keeps no frame pointers, so there it waits for
 * the script walk, and then goes on by the anchors.
 */
#pragma once

#include "script/frame.h"
#include "walk_state.h"

/* No row can tell of a larger frame. */
#define FURTHEST_ANCHOR (128 * 1024)

struct script_entry {
	struct registers regs;
	__u64 other_base; /* or 0: see note_base() */
	bool is_found;	  /* if not, @regs are where the native walk has ended */
	bool interrupted; /* as in struct walk_state */
};

static __always_inline void note_way_in(struct script_entry *entry, const struct walk_state *state,
					bool is_found)
{
	entry->regs = state->regs;
	entry->interrupted = state->interrupted;
	entry->is_found = is_found;
}

/* For a frame in the loop. V8 may map its builtins a second time, and run both copies. */
static __always_inline void note_base(struct script_entry *entry, __u64 *base, __u64 of_frame)
{
	if (*base != of_frame)
		entry->other_base = *base;
	*base = of_frame;
}

static __always_inline __u32 distance_to_anchor(const struct registers *regs, __u32 anchor)
{
	return (anchor & ~ANCHOR_FLAGS) - (__u32)register_value(regs, REGISTER_SP);
}

/* Whether @anchor may tell the return address of the frame with @regs. */
static __always_inline bool leads_to_caller(const struct registers *regs, __u32 anchor)
{
	if (HAS_LINK_REGISTER && (anchor & ANCHOR_FLAGS) == ANCHOR_BY_LINK(0))
		return register_is_known(regs, REGISTER_RETURN);
	return anchor > ANCHOR_NEXT_CALL && !(anchor & ANCHOR_IS_LOOSE) &&
	       distance_to_anchor(regs, anchor) < FURTHEST_ANCHOR;
}
