/*
 * Puts script frames in their places among the native ones. A group goes just outside the call of
 * the loop that runs it, so that the interpreter's work shows below the function that it is for.
 *
 * An anchor is an address, where the runtime leaves one: that holds whatever the compiler has made
 * of the loop. Groups beyond the end of a broken native stack go outside all of it.
 */
#pragma once

#include "script/state.h"

/*
 * Once the native and the script frames are both complete.
 *
 * A call of the loop and its first frame neither begin nor end at the same instant. Where the calls
 * have been counted, the outer ones are settled, and whatever does not add up is the innermost.
 */
static __always_inline void interleave_begin(struct script_walk *walk)
{
	const struct script_frame *innermost = script_frame_at(walk, 0);
	__u32 anchor = innermost ? innermost->anchor : 0, calls = anchor >> 2;

	walk->placed = walk->passed = walk->spare_calls = 0;
	if (!walk->native.is_whole || !walk->native.loops)
		return;
	if (calls && !(anchor & ANCHOR_IS_ADDRESS))
		walk->spare_calls = (__s32)(walk->native.loops - calls);
	/* Where each call runs one frame, a call too many is a leaf that has none at the moment. */
	else if (walk->native.loops == walk->depth + 1)
		walk->passed = script_native_place(walk, 0) & PLACE_IN_LOOP;
}

static __always_inline bool holds_anchor(struct script_walk *walk, __u32 native, __u32 anchor)
{
	__u32 place = script_native_place(walk, native), bottom = place & ~PLACE_IN_LOOP;

	if (!(anchor & ANCHOR_IS_ADDRESS))
		return (place & PLACE_IN_LOOP) && walk->spare_calls-- <= 0;
	/* With a link register, a leaf may take no stack at all. */
	return (anchor | 1) == ANCHOR_BY_LINK(bottom) ||
	       anchor - bottom < (script_native_place(walk, native + 1) & ~PLACE_IN_LOOP) - bottom;
}

/* A leaf without a native frame shares that of its caller. A group without a call is the leaf. */
static __always_inline bool is_in_last_call(struct script_walk *walk, __u32 anchor)
{
	if (anchor & ANCHOR_IS_ADDRESS)
		return walk->passed && holds_anchor(walk, walk->passed - 1, anchor);
	return anchor == ANCHOR_SAME_CALL ||
	       (!walk->placed && !walk->passed && walk->spare_calls == -1);
}

/* Passes one native frame, or none. Returns the script frame that now has its level, or NULL. */
static __always_inline struct script_frame *interleave_step(struct script_walk *walk)
{
	struct script_frame *frame = script_frame_at(walk, walk->placed);

	if (!frame)
		return NULL;
	if (walk->passed < walk->native.frames && !is_in_last_call(walk, frame->anchor) &&
	    !holds_anchor(walk, walk->passed++, frame->anchor))
		return NULL;
	frame->level = walk->native.frames - walk->passed;
	walk->placed++;
	return frame;
}
