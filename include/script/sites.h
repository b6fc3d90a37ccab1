/*
 * Finding out what is inlined at a place in compiled code takes many reads. So only the first walk
 * to come there does it, and sends the list: see site_id(). Compiled code gets a new id whenever it
 * is replaced, so no list outlives what it is of.
 */
#pragma once

#include "script/naming.h"

/* Adds the frame. Returns whether its site is new; the caller must then list it. */
static __always_inline bool add_compiled_frame(struct script_walk *walk, __u64 code, __u32 position,
					       __u32 anchor)
{
	struct name_piece_record *header = &walk->site.header;

	push_script_frame(walk, code, position, anchor);
	header->function = site_id(code, position);
	header->size = 0;
	return !script_knows(walk, header->function, false);
}

/* Lists the function of the walk, outside those before. False if there is no room. */
static __always_inline bool add_to_site(struct script_walk *walk, __u32 position)
{
	__u64 count = walk->site.header.size / sizeof(struct script_frame);

	opaque(count);
	if (count >= DEEPEST_SITE) {
		lose_name(walk, LOST_NAME_NOT_SENT);
		return false;
	}
	walk->site.frames[count] = (struct script_frame){ walk->function, position };
	walk->site.header.size += sizeof(struct script_frame);
	return true;
}

static __always_inline void finish_site(struct script_walk *walk)
{
	if (pay_for_piece(walk, walk->site.header.size))
		walk->stage = SCRIPT_HAS_SITE;
	else
		lose_name(walk, LOST_NAME_NOT_SENT);
}

static __always_inline void leave_site(struct script_walk *walk)
{
	if (!walk->was_sent)
		return lose_name(walk, LOST_NAME_NOT_SENT);
	script_knows(walk, walk->site.header.function, true);
	walk->stage = walk->after_site;
}
