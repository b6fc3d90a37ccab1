/*
 * A script's function may be freed at any time, and its process may exit. So it is named while a
 * frame holds it: the first walk to meet it sends its parts, a piece at a time, under an id.
 */
#pragma once

#include "script/state.h"

static __always_inline __u64 function_id(__u64 hash)
{
	return mix(hash, 0) | 1ULL << 32 | 1; /* never a mark */
}

/* What is kept of a text. Of a path that is too long, the end says more. */
static __always_inline struct remote_bytes kept_text(enum function_part part, __u64 address,
						     __u64 size, __u32 form)
{
	__u64 kept = at_most(size, LONGEST_TEXT);

	return (struct remote_bytes){ part == PART_FILE ? address + size - kept : address, kept,
				      form, size > kept };
}

static __always_inline bool is_new_function(struct script_walk *walk, __u64 function)
{
	return function >= SCRIPT_MARKS && !script_knows(walk, function, false);
}

/* For the last frame or the next, whose function has its parts in the walk. */
static __always_inline void begin_naming(struct script_walk *walk)
{
	struct name_piece_record *header = &walk->piece.header;
	struct remote_bytes *lines = &walk->parts[PART_LINES];
	/* The rest of the function must fit too, or it would be sent for ever. */
	__u32 room = at_most(walk->name_budget / 2, LONGEST_LINE_TABLE);

	lines->is_cut = lines->size > room;
	lines->size = at_most(lines->size, room);
	header->function = walk->function;
	header->part = PART_LINES;
	header->offset = 0;
	walk->after_naming = walk->stage;
	walk->stage = SCRIPT_NAMES_FUNCTION;
}

static __always_inline void lose_name(struct script_walk *walk, enum script_mark loss)
{
	struct script_frame *frame = script_frame_at(walk, walk->depth - 1);

	if (frame)
		frame->function = loss;
	walk->function = loss;
	walk->stage = walk->after_site;
}

static __always_inline void next_part(struct script_walk *walk)
{
	struct name_piece_record *header = &walk->piece.header;

	header->part += 1 + (header->part == PART_FILE && !walk->parts[PART_CLASS].size);
	header->offset = 0;
}

/* False if this sample has sent enough. */
static __always_inline bool pay_for_piece(struct script_walk *walk, __u64 size)
{
	size += sizeof(struct name_piece_record);
	if (walk->name_bytes + size > walk->name_budget)
		return false;
	walk->name_bytes += size;
	return true;
}

static __always_inline void read_piece(struct script_walk *walk)
{
	struct name_piece_record *header = &walk->piece.header;
	const struct remote_bytes *part = &walk->parts[header->part > PART_NAME ? 0 : header->part];
	__u64 size = at_most(part->size - header->offset, NAME_PIECE_SIZE);

	if (!pay_for_piece(walk, size))
		return lose_name(walk, LOST_NAME_NOT_SENT);
	header->size = size;
	header->form = part->form;
	header->is_cut = part->is_cut || header->offset + size < part->size;
	/* Anew, since Linux 6.12 loses the bounds of a register whose sum it has compared. */
	size = *(volatile __u16 *)&header->size;
	opaque(size);
	if (size <= NAME_PIECE_SIZE &&
	    script_read(walk, walk->piece.words, size, part->address + header->offset))
		walk->stage = SCRIPT_HAS_PIECE;
	else if (header->part == PART_LINES)
		next_part(walk);
	else
		lose_name(walk, LOST_NAME_UNREADABLE);
}

static __always_inline void leave_piece(struct script_walk *walk)
{
	struct name_piece_record *header = &walk->piece.header;

	if (!walk->was_sent)
		return lose_name(walk, LOST_NAME_NOT_SENT);
	if (header->part == PART_NAME) {
		script_knows(walk, header->function, true);
		walk->stage = walk->after_naming;
		return;
	}
	header->offset += header->size;
	if (header->part != PART_LINES || header->offset >= walk->parts[PART_LINES].size)
		next_part(walk);
	walk->stage = SCRIPT_NAMES_FUNCTION;
}
