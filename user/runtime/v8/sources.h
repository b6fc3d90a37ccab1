/*
 * Where the lines of V8's scripts begin. V8 itself seldom knows, so a job on the inspector's queue
 * reads the text. The collector may have moved that; it is then read when it is next told of.
 */
#pragma once

#include "process/inspector.h"
#include "script/frame.h"

struct script_sources {
	struct inspector *inspector;
	struct table scripts;
	u32 generation;
	u32 readings; /* under way */
};

void script_sources_init(struct script_sources *sources, struct inspector *inspector);
/* With no reading under way. */
void script_sources_deinit(struct script_sources *sources);

/* Returns whether it is new, and is now read. Its characters have @character_size bytes. */
bool script_sources_meet(struct script_sources *sources, const struct source_place *place,
			 u8 character_size);
/* For when the kernel has forgotten its functions: drops what has not been met for some time. */
void script_sources_age(struct script_sources *sources);
/* Of the character at @offset, from 1; 0 if unknown. */
u32 script_sources_line(const struct script_sources *sources, u64 script, u32 offset);
