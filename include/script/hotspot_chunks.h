/*
 * A virtual thread that goes on gets only its innermost frames back on the stack of its carrier.
 * They return to a barrier, and the rest are still in chunks in the heap.
 *
 *   the barrier's fp -> the carrier's entry frame -> Continuation -> chunk -> its parent -> ...
 */
#pragma once

#include "script/hotspot_guesses.h"

#define ENTRY_CONTINUATION 16

/* The address of the member whose offset is in @variable. */
static __always_inline __u64 member_of(struct script_walk *walk, __u64 object, __u64 variable)
{
	return object + script_half(walk, variable);
}

static __always_inline __u64 read_reference(struct script_walk *walk, __u64 address)
{
	const struct hotspot_layout *layout = &walk->runtime.hotspot;
	__u64 word;

	if (script_half(walk, layout->chunk.reference_size) < 8) {
		word = (__u64)script_half(walk, address)
		       << script_half(walk, layout->chunk.reference_shift) % 8;
		return word ? script_word(walk, layout->chunk.reference_base) + word : 0;
	}
	word = script_word(walk, address);
	if (!(word >> USER_ADDRESS_BITS))
		return word >> 16 ? word : 0;
	return uncolor_reference(word);
}

static __always_inline void return_to_carrier(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;

	java->frame = java->chunk.carrier;
	java->chunk.object = java->chunk.end = 0;
	java->arrival = FROM_NATIVE;
	walk->stage = SCRIPT_TAKES_FRAMES;
}

/* The collector may have been moving them, so none of their frames is believed. */
static __always_inline void give_up_chunks(struct script_walk *walk)
{
	walk->depth = walk->hotspot.chunk.depth;
	push_script_frame(walk, LOST_UNREADABLE, 0, ANCHOR_SAME_CALL);
	return_to_carrier(walk);
}

/* A link between frames counts words in a chunk, so that it can move. */
static __always_inline __u64 follow_chunk_link(__u64 from, __u64 link)
{
	return from + 8 * link;
}

/* Goes to the innermost frame of the chunk that @reference leads to. */
SCRIPT_SUBPROGRAM int enter_chunk(struct script_walk *walk, __u64 reference)
{
	const struct hotspot_layout *layout;
	struct hotspot_walk *java;
	__u64 stack;

	if (!walk)
		return 0;
	java = &walk->hotspot;
	layout = &walk->runtime.hotspot;
	java->chunk.object = read_reference(walk, reference);
	stack = member_of(walk, java->chunk.object, layout->chunk.stack);
	java->chunk.end = stack + 8ULL * script_half(walk, member_of(walk, java->chunk.object,
								     layout->chunk.bottom));
	java->frame.sp = stack + 8ULL * script_half(walk, member_of(walk, java->chunk.object,
								    layout->chunk.sp));
	java->frame.pc = code_address(&walk->entry.regs, script_word(walk, java->frame.sp - 8));
	java->frame.fp =
		follow_chunk_link(java->frame.sp - 16, script_word(walk, java->frame.sp - 16));
	java->arrival = FROM_NATIVE;
	/* A barrier has frames beyond it. While a thread yields, those within it are there too. */
	if (java->chunk.object ? java->first_return && java->frame.pc == java->first_return
			       : walk->depth == java->chunk.depth)
		give_up_chunks(walk);
	else if (!java->chunk.object)
		return_to_carrier(walk);
	return 0;
}

static __always_inline bool has_left_chunk(const struct hotspot_walk *java)
{
	return java->chunk.object && java->frame.sp + 16 >= java->chunk.end;
}

static __always_inline void leave_chunk(struct script_walk *walk)
{
	enter_chunk(walk, member_of(walk, walk->hotspot.chunk.object,
				    walk->runtime.hotspot.chunk.parent));
}

static __always_inline bool pass_return_barrier(struct script_walk *walk)
{
	const struct hotspot_layout *layout = &walk->runtime.hotspot;
	struct hotspot_walk *java = &walk->hotspot;
	struct jit_frame *carrier = &java->chunk.carrier;

	carrier->pc = script_word(walk, layout->variables.entry_return);
	if (java->chunk.object || !find_blob(walk, carrier->pc))
		return false;
	carrier->fp = java->frame.fp;
	carrier->sp = carrier->fp + 16 - 8ULL * blob_frame_words(walk);
	if (carrier->sp - java->frame.sp >= FURTHEST_ANCHOR)
		return false;
	end_doubt(walk);
	java->chunk.depth = walk->depth;
	enter_chunk(walk, member_of(walk, script_word(walk, carrier->sp + ENTRY_CONTINUATION),
				    layout->chunk.tail));
	return true;
}
