/*
 * Reads HotSpot's code cache. Each piece of it is a blob: a compiled method, or stubs.
 *
 * A method lists places in its code, in order. Each leads to a scope, which has a method, an index
 * in its bytecode, and the scope that it is inlined into.
 */
#pragma once

#include "script/hotspot_methods.h"
#include "script/hotspot_numbers.h"
#include "script/sites.h"

#define FREE_SEGMENT 0xff
/* Each goes back up to 254 segments of 64 bytes or more. */
#define MOST_HOPS 24

#define PLACE_SIZE 16
#define MOST_STUBS 2048
/* In bytes: of a loop that is recognised, and from either end to its safepoint. */
#define LONGEST_LOOP 1024
#define LOOP_EDGE    32

/* The position of a compiled frame: an offset in the code, and how to find its place. */
#define POSITION_ENTRY	 0 /* in the prologue or the epilogue, where nothing is inlined */
#define POSITION_IS_NEAR 1 /* not a safepoint, so the next place stands for it */

static __always_inline __u64 blob_word(const struct hotspot_walk *java, __u16 offset)
{
	return java->header.words[offset % LARGEST_BLOB_HEADER / 8];
}

static __always_inline __s32 blob_int(const struct hotspot_walk *java, __u16 offset)
{
	return (__s32)java->header.halves[offset % LARGEST_BLOB_HEADER / 4];
}

/* For the members that JDK 25 has made smaller. */
static __always_inline __s32 blob_small(const struct script_walk *walk, __u8 offset)
{
	if (walk->runtime.hotspot.blob.has_short_members)
		return (__s16)walk->hotspot.header.shorts[offset / 2];
	return blob_int(&walk->hotspot, offset);
}

SCRIPT_SUBPROGRAM __u64 blob_section(const struct script_walk *walk, __u32 section)
{
	__u16 pointer, offset;

	if (!walk || section >= HOTSPOT_SECTIONS)
		return 0;
	pointer = walk->runtime.hotspot.sections[section].pointer;
	offset = walk->runtime.hotspot.sections[section].offset;
	return (pointer ? blob_word(&walk->hotspot, pointer) : walk->hotspot.blob) +
	       (offset ? blob_int(&walk->hotspot, offset) : 0);
}

static __always_inline __u32 blob_length(const struct script_walk *walk)
{
	return blob_int(&walk->hotspot, walk->runtime.hotspot.blob.length);
}

/* In words, the return address included; 0 if it does not say. */
static __always_inline __u32 blob_frame_words(const struct script_walk *walk)
{
	__s32 words = blob_int(&walk->hotspot, walk->runtime.hotspot.blob.frame_size);

	return words > 0 ? words : 0;
}

static __always_inline bool blob_is_method(const struct script_walk *walk)
{
	return blob_small(walk, walk->runtime.hotspot.blob.header_size) ==
	       walk->runtime.hotspot.nmethod.size;
}

static __always_inline __u64 blob_method(const struct script_walk *walk)
{
	return blob_word(&walk->hotspot, walk->runtime.hotspot.nmethod.method);
}

/* The start of the block that has @pc, or 0. */
static __always_inline __u64 find_block(struct script_walk *walk, __u64 pc)
{
	const struct hotspot_layout *layout = &walk->runtime.hotspot;
	const struct hotspot_heap *heap = layout->heaps;
	__u64 segment;
	__u8 back;

	for (int i = 1; i < HOTSPOT_HEAPS; i++)
		if (pc - layout->heaps[i].start < layout->heaps[i].end - layout->heaps[i].start)
			heap = &layout->heaps[i];
	if (pc - heap->start >= heap->end - heap->start)
		return 0;
	walk->hotspot.blob = heap->start;
	walk->hotspot.stub = heap->segments;
	segment = (pc - heap->start) >> layout->block.segment_shift % 32;
	for (int hop = 0; hop < MOST_HOPS; hop++) {
		if (!script_read(walk, &back, 1, walk->hotspot.stub + segment) ||
		    back == FREE_SEGMENT)
			break;
		if (!back)
			return walk->hotspot.blob + (segment << layout->block.segment_shift % 32);
		segment -= back;
	}
	return 0;
}

/* Makes the blob that has @pc the walk's. */
SCRIPT_SUBPROGRAM bool find_blob(struct script_walk *walk, __u64 pc)
{
	const struct hotspot_layout *layout;
	struct hotspot_walk *java;
	__u64 block, size;

	if (!walk)
		return false;
	java = &walk->hotspot;
	layout = &walk->runtime.hotspot;
	if (java->blob && pc - java->blob < blob_length(walk))
		return true;
	block = find_block(walk, pc);
	size = layout->nmethod.size % LARGEST_BLOB_HEADER;
	java->blob = 0;
	if (!block || !(__u8)script_half(walk, block + layout->block.used))
		return false;
	block += layout->block.size;
	/* The last blob may be smaller than a method's header, and nothing may follow it. */
	if (!script_read(walk, &java->header, size, block) &&
	    !script_read(walk, &java->header, layout->blob.size, block))
		return false;
	java->blob = pc - block < blob_length(walk) ? block : 0;
	return java->blob;
}

static __always_inline void add_method_frame(struct script_walk *walk, __u32 position, __u32 anchor)
{
	struct hotspot_walk *java = &walk->hotspot;
	__u64 code = mix(mix(walk->seed, java->blob),
			 (__u32)blob_int(java, walk->runtime.hotspot.nmethod.compile_id));

	if (!add_compiled_frame(walk, function_id(code), position, anchor))
		return;
	java->pc = position >> 1;
	java->is_in_bare_loop = false;
	java->may_be_anywhere =
		java->arrival == BY_INTERRUPT &&
		!(__u8)script_half(walk, walk->runtime.hotspot.variables.notes_all_places);
	java->must_be_exact = !(position & POSITION_IS_NEAR);
	java->first_place = blob_section(walk, SECTION_PLACES);
	java->last_place = blob_section(walk, SECTION_PLACES_END);
	java->scope = java->place_before = java->has_listed = 0;
	/* The wrapper of a native method has no places. */
	walk->stage = position == POSITION_ENTRY || java->first_place >= java->last_place
			      ? SCRIPT_LISTS_SITE
			      : SCRIPT_SEEKS_SAFEPOINT;
}

static __always_inline void add_stub_frame(struct script_walk *walk, __u64 pc, __u32 anchor)
{
	const struct hotspot_layout *layout = &walk->runtime.hotspot;
	struct hotspot_walk *java = &walk->hotspot;
	__u64 code = mix(mix(walk->seed, java->blob), blob_word(java, layout->blob.name));

	if (!add_compiled_frame(walk, function_id(code), pc - java->blob, anchor))
		return;
	java->pc = pc;
	java->stub = blob_frame_words(walk) ? 0 : script_word(walk, layout->variables.stub_list);
	java->has_listed = false;
	begin_stage(walk, SCRIPT_SEEKS_CODE);
}

/* A blob may hold many stubs. HotSpot lists those, and its own name does for the rest. */
static __always_inline void seek_stub(struct script_walk *walk)
{
	enum {
		NEXT,
		GROUP,
		NAME,
		START,
		END,
		WORDS
	};
	struct hotspot_walk *java = &walk->hotspot;
	const __u64 *stub = java->object.words;
	__u64 name = blob_word(java, walk->runtime.hotspot.blob.name);
	/* JDK 8 has a number between the name and the bounds. */
	const __u64 *bounds = walk->runtime.major <= 8 ? stub + 1 : stub;

	if (java->has_listed)
		return finish_site(walk);
	if (java->stub && walk->steps++ < MOST_STUBS &&
	    script_read(walk, &java->object, 8 * (WORDS + 1), java->stub)) {
		java->stub = stub[NEXT];
		if (java->pc < bounds[START] || java->pc >= bounds[END])
			return;
		name = stub[NAME];
	}
	java->has_listed = true;
	hotspot_identify_stub(walk, name);
	add_to_site(walk, 0);
	hotspot_name_stub_if_new(walk, name);
}

/* One halving of the search for the first place from pc on. False if the frame makes no sense. */
static __always_inline bool seek_place(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;
	__u64 count = (java->last_place - java->first_place) / PLACE_SIZE;
	__u64 middle = java->first_place + (count - 1) / 2 * PLACE_SIZE;
	__u64 place = script_word(walk, middle);
	__s64 offset = (__s32)place;

	if (!count || (count == 1 && java->must_be_exact && offset != (__s64)java->pc))
		return false;
	if (count == 1) {
		java->scope = offset < (__s64)java->pc ? 0 : place >> 32;
		java->next_offset = at_most(offset, java->pc + LONGEST_LOOP);
		java->scanned = java->pc -= java->pc != 0;
		walk->stage = java->may_be_anywhere ? SCRIPT_SCANS_CODE : SCRIPT_LISTS_SITE;
	} else if (offset < (__s64)java->pc) {
		java->place_before = place;
		java->first_place = middle + PLACE_SIZE;
	} else {
		java->last_place = middle + PLACE_SIZE;
	}
	return true;
}

/* Whether byte @index of the code at hand ends a loop that has the place before at one end. */
SCRIPT_SUBPROGRAM bool closes_loop(struct script_walk *walk, __u32 index)
{
	__s32 distance = walk ? jump_back_to(&walk->hotspot.code, index) : 0;
	struct hotspot_walk *java;
	__u64 start, end, place;

	if (!walk || !distance || walk->hotspot.scanned + index >= walk->hotspot.next_offset)
		return false;
	java = &walk->hotspot;
	start = java->scanned + distance;
	end = java->scanned + index;
	place = java->place_before >> 32 ? (__u32)java->place_before : 0;
	java->is_in_bare_loop |=
		start > place && start <= java->pc && is_end_of_count(&java->code, index);
	return place && start <= place && (place - start <= LOOP_EDGE || end - place <= LOOP_EDGE);
}

/* A loop may have no place. Then the poll of a loop around it tells something, but no call does. */
static __always_inline void settle_for_place(struct script_walk *walk, __u32 offset, __u32 scope)
{
	bool says_nothing = walk->hotspot.is_in_bare_loop &&
			    !is_poll(script_word(walk, blob_section(walk, SECTION_CODE) + offset));

	walk->hotspot.scope = says_nothing ? 0 : scope;
	walk->stage = SCRIPT_LISTS_SITE;
}

/*
 * Between safepoints, the next one that the thread will come to says best where it is. That is the
 * one before, if the code jumps back to it.
 */
static __always_inline void seek_loop(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;
	const __u32 step = sizeof(java->code.before);

	if (java->scanned >= java->next_offset ||
	    !script_read(walk, &java->code, sizeof(java->code),
			 blob_section(walk, SECTION_CODE) + java->scanned))
		return settle_for_place(walk, java->next_offset, java->scope);
	for (__u32 i = 0; i < step; i++)
		if (closes_loop(walk, i))
			return settle_for_place(walk, java->place_before, java->place_before >> 32);
	java->scanned += step;
}

/* Takes a number from the scope that is being read. */
SCRIPT_SUBPROGRAM __u32 take_scope_number(struct script_walk *walk)
{
	struct hotspot_number number;

	if (!walk)
		return 0;
	number = hotspot_unpack(script_word(walk, walk->hotspot.scope), walk->runtime.major);
	walk->hotspot.scope += number.size;
	return number.value;
}

/* Lists one more method. False if the frame makes no sense. */
static __always_inline bool list_scope(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;
	__u64 method = blob_method(walk);
	__u32 index = java->is_in_bare_loop ? NOWHERE_IN_METHOD : 0;

	if (java->scope) {
		__u32 outer;

		java->scope += blob_section(walk, SECTION_SCOPES);
		outer = take_scope_number(walk);
		method = take_scope_number(walk) - 1;
		method = script_word(walk, blob_section(walk, SECTION_METADATA) + 8 * method);
		/* It is one too high, so that the entry can have one of its own. */
		index = take_scope_number(walk);
		index -= index != 0;
		java->scope = outer;
	} else if (java->has_listed) {
		finish_site(walk);
		return true;
	}
	java->has_listed = true;
	if (!hotspot_identify(walk, method))
		return false;
	if (walk->function < SCRIPT_MARKS)
		lose_name(walk, LOST_NAME_UNREADABLE);
	else if (add_to_site(walk, index))
		hotspot_name_if_new(walk);
	return true;
}
