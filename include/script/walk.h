/*
 * The walk of a thread's script frames, a step at a time. This source runs in the kernel, on the
 * host for threads that sleep, and in the tests.
 *
 *   begin -> find the thread -> does it wait for the lock? -> take a frame -> end
 *                                                               ^      '-> name it, if it is new
 *                                                               '--------------'
 */
#pragma once

#include "script/python.h"

/* Far more than the limits on threads, frames and names allow a walk that makes sense. */
#define MAX_SCRIPT_STEPS 16384

static __always_inline void script_walk_begin(struct script_walk *walk)
{
	walk->stage = SCRIPT_BEGINS;
	walk->loss = LOST_GARBAGE; /* if it runs out of steps */
	walk->in_group = false;
	walk->depth = walk->name_bytes = 0;
	walk->function = MARK_NONE;
	walk->frames.start = walk->functions.start = walk->texts.start = walk->lines.start = 0;
	walk->frames.end = walk->functions.end = walk->texts.end = walk->lines.end = 0;
}

static __always_inline void script_walk_step(struct script_walk *walk)
{
	switch (walk->stage) {
	case SCRIPT_BEGINS:
		if (!walk->runtime.refusal)
			return python_begin(walk);
		return end_script_walk(walk, walk->native.loops ? LOST_UNKNOWN_VERSION : MARK_NONE);
	case SCRIPT_SEEKS_THREAD:
		return python_seek_thread(walk);
	case SCRIPT_ASKS_LOCK:
		return python_ask_lock(walk);
	case SCRIPT_TAKES_FRAMES:
		python_take_frame(walk);
		if (walk->stage == SCRIPT_HAS_ENDED)
			python_retreat(walk);
		return;
	case SCRIPT_NAMES_FUNCTION:
		return read_piece(walk);
	case SCRIPT_HAS_PIECE:
		return leave_piece(walk);
	}
}

/* Afterwards the walk has @depth frames, leaf first. */
static __always_inline void script_walk_end(struct script_walk *walk)
{
	if (walk->stage == SCRIPT_NAMES_FUNCTION || walk->stage == SCRIPT_HAS_PIECE)
		lose_name(walk, LOST_NAME_NOT_SENT);
	if (walk->loss)
		add_to_group(walk, walk->loss, 0);
}
