/*
 * The walk of a thread's script frames, a step at a time. This source runs in the kernel, on the
 * host for threads that sleep, and in the tests.
 *
 *   begin -> find the thread -> take a frame -> end
 *                                 ^    |-> list what is inlined there, if the site is new
 *                                 |    |-> name each function that is new
 *                                 '----'
 */
#pragma once

#include "script/hotspot.h"
#include "script/perl.h"
#include "script/php.h"
#include "script/python.h"
#include "script/ruby.h"
#include "script/v8.h"

/* Far more than the limits on threads, frames and names allow a walk that makes sense. */
#define MAX_SCRIPT_STEPS 16384

static __always_inline void script_walk_begin(struct script_walk *walk)
{
	walk->stage = SCRIPT_BEGINS;
	walk->after_site = SCRIPT_TAKES_FRAMES;
	walk->loss = LOST_GARBAGE; /* if it runs out of steps */
	walk->in_group = walk->is_urgent = false;
	walk->depth = walk->calls = walk->name_bytes = 0;
	walk->function = MARK_NONE;
	walk->parts[PART_CLASS].size = 0;
	walk->piece.header.language = walk->runtime.language;
	walk->site.header = walk->piece.header;
	walk->site.header.part = PART_SITE;
	walk->frames.start = walk->functions.start = walk->texts.start = walk->lines.start = 0;
	walk->frames.end = walk->functions.end = walk->texts.end = walk->lines.end = 0;
}

#define CASE_OF_STEP(language, name) \
	case language:               \
		return name##_step(walk);

static __always_inline void take_own_step(struct script_walk *walk, enum language language)
{
	switch (language) {
		FOR_EACH_LANGUAGE(CASE_OF_STEP)
	default:
		end_script_walk(walk, MARK_NONE);
	}
}

/* @language is that of the runtime. As a constant, it spares the verifier the others. */
static __always_inline void script_walk_step(struct script_walk *walk, enum language language)
{
	if (walk->runtime.refusal)
		end_script_walk(walk, walk->native.loops ? LOST_UNKNOWN_VERSION : MARK_NONE);
	else if (walk->stage == SCRIPT_NAMES_FUNCTION)
		read_piece(walk);
	else if (walk->stage == SCRIPT_HAS_PIECE)
		leave_piece(walk);
	else if (is_compiled_language(language) && walk->stage == SCRIPT_HAS_SITE)
		leave_site(walk);
	else
		take_own_step(walk, language);
}

/* Afterwards the walk has @depth frames, leaf first. */
static __always_inline void script_walk_end(struct script_walk *walk)
{
	if (walk->stage >= SCRIPT_NAMES_FUNCTION && walk->stage < SCRIPT_HAS_ENDED)
		lose_name(walk, LOST_NAME_NOT_SENT);
	if (walk->loss)
		add_to_group(walk, walk->loss, 0);
}
