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
	size_t bytes;
	u32 readings; /* under way */
};

void script_sources_init(struct script_sources *sources, struct inspector *inspector);
/* With no reading under way. Leaves it empty and usable. */
void script_sources_deinit(struct script_sources *sources);

/* Has the text read if it is new. Its characters have @character_size bytes. */
void script_sources_meet(struct script_sources *sources, const struct source_place *place,
			 u8 character_size);
/* Of the character at @offset, from 1; 0 if unknown. */
u32 script_sources_line(const struct script_sources *sources, u64 script, u32 offset);
