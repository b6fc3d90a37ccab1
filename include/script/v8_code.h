/*
 * Finds the compiled code that a pc is in. Its function may have other code by now, so this goes
 * back from the pc to the header of the object that it lies in.
 */
#pragma once

#include "script/v8_objects.h"

#define V8_STREAM_CODE 8
#define V8_KIND_MASK   15
#define V8_REGEXP_KIND 3

/* In KiB. A frame beyond either keeps its function, and lacks what is inlined there. */
#define LONGEST_CODE_SEARCH 256
#define ALL_CODE_SEARCHES   2048

static __always_inline bool is_in_code(const struct v8_walk *v8, __u64 pc)
{
	return pc - v8->code.start < v8->code.size;
}

static __always_inline bool is_optimized(const struct script_walk *walk)
{
	return walk->v8.code.kind > walk->runtime.v8.code.baseline_kind;
}

/* Optimized code tells its function, and has a serial number. */
static __always_inline void v8_identify_code(struct script_walk *walk)
{
	const struct v8_layout *layout = &walk->runtime.v8;
	struct v8_walk *v8 = &walk->v8;

	v8->code.shared = v8_member(walk, v8->code.data, layout->data.shared);
	if (layout->data.is_shared_wrapped)
		v8->code.shared = v8_member(walk, v8->code.shared, 8);
	if (!v8_identify(walk, v8->code.shared))
		v8->code.size = 0;
	v8->code.id = function_id(mix(mix(walk->function, v8->code.kind),
				      v8_member(walk, v8->code.data, layout->data.serial)));
}

/* Whether the header of some code is at @address. If so, that is the walk's code. */
SCRIPT_SUBPROGRAM bool v8_enter_code(struct script_walk *walk, __u64 address)
{
	const struct v8_layout *layout;
	struct v8_walk *v8;
	__u64 start, map;

	if (!walk || v8_read(walk, address | 1) != walk->runtime.v8.types.instructions)
		return false;
	v8 = &walk->v8;
	layout = &walk->runtime.v8;
	start = address + layout->code.header_size;
	/* Code has pointers in it, and the length of a string lies where a map has its type. */
	if (v8->object.words[0] != v8->code_map) {
		map = v8_member(walk, v8->object.words[0], 0);
		if (v8_member(walk, map, 0) != map)
			return false;
	}
	v8->code_map = v8->object.words[0];
	if (layout->code.start &&
	    (v8_read(walk, word_at(&v8->object, V8_STREAM_CODE)) != layout->types.code ||
	     word_at(&v8->object, layout->code.start) != start))
		return true;
	v8->code.start = start;
	v8->code.size = half_at(&v8->object, layout->code.size) + 1ULL;
	v8->code.kind = half_at(&v8->object, layout->code.flags) & V8_KIND_MASK;
	v8->code.data = word_at(&v8->object, layout->code.data);
	v8->code.positions = word_at(&v8->object, layout->code.positions);
	if (is_optimized(walk))
		v8_identify_code(walk);
	return true;
}

static __always_inline bool may_be_map(__u64 word)
{
	return (word & (~0ULL << USER_ADDRESS_BITS | 7)) == 1 && word >> 32;
}

/* Goes back to the next word that may be a map, within one piece of the code. */
SCRIPT_SUBPROGRAM bool v8_pass_instructions(struct script_walk *walk)
{
	struct v8_walk *v8;

	if (!walk)
		return false;
	v8 = &walk->v8;
	for (__u32 i = 0; i < WINDOW_REACH / V8_CODE_ALIGNMENT; i++) {
		if (may_be_map(walk->lines.words[v8->search % WINDOW_REACH / 8]))
			return true;
		v8->search -= V8_CODE_ALIGNMENT;
		if (v8->search % WINDOW_REACH >= WINDOW_REACH - V8_CODE_ALIGNMENT)
			break;
	}
	return false;
}

static __always_inline __u64 nearest_header(const struct script_walk *walk)
{
	return (walk->v8.frame.pc & ~(V8_CODE_ALIGNMENT - 1ULL)) -
	       walk->runtime.v8.code.header_size;
}

/* How far back from there an earlier walk may have found it. A search takes a read for each KiB. */
static __always_inline __u16 *code_hint(struct script_walk *walk)
{
	return &walk->code_hints[slot_among(V8_CODE_HINTS, nearest_header(walk))];
}

/* False if the hint has led to the code. */
static __always_inline bool begin_code_search(struct script_walk *walk)
{
	struct v8_walk *v8 = &walk->v8;

	v8->search = nearest_header(walk);
	if (v8_enter_code(walk, v8->search - (__u64)V8_CODE_ALIGNMENT * *code_hint(walk)) &&
	    is_in_code(v8, v8->frame.pc))
		return false;
	v8->code.size = 0;
	v8->search_end = v8->search - 1024ULL * LONGEST_CODE_SEARCH;
	walk->stage = SCRIPT_SEEKS_CODE;
	return true;
}

/* False once the search is over. */
static __always_inline bool v8_seek_code(struct script_walk *walk)
{
	struct v8_walk *v8 = &walk->v8;

	if (v8->search < v8->search_end || v8->searched++ >= ALL_CODE_SEARCHES ||
	    !script_read(walk, walk->lines.words, WINDOW_REACH, v8->search & ~(WINDOW_REACH - 1)))
		return false;
	if (!v8_pass_instructions(walk))
		return true;
	if (v8_enter_code(walk, v8->search)) {
		*code_hint(walk) = (nearest_header(walk) - v8->search) / V8_CODE_ALIGNMENT;
		return false;
	}
	v8->search -= V8_CODE_ALIGNMENT;
	return true;
}
