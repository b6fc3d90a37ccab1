/*
 * Lists the site of a frame. A table has pairs of differences: an offset in the code, and a
 * position in a script. The position may name an inlining, which has a function and the position of
 * its call.
 */
#pragma once

#include "script/sites.h"
#include "script/v8_code.h"

#define V8_INLINING_SIZE 16

/* Both are one too high, so that 0 says that there is none. */
static __always_inline __u32 place_in_script(__u64 position)
{
	return position & 1 ? 0 : position >> 1 & 0x3fffffff;
}

static __always_inline __u32 inlining_of(__u64 position)
{
	return position >> 31 & 0xffff;
}

/* Seeks the last entry up to @offset. Bytecode has no table until V8 has needed one. */
static __always_inline void begin_table(struct script_walk *walk, __u64 table, __s64 offset)
{
	struct v8_walk *v8 = &walk->v8;
	bool is_there = v8_read(walk, table) == walk->runtime.v8.types.bytes;

	v8->table.at = v8->address + V8_ITEMS;
	v8->table.end = v8->table.at +
			(is_there ? (__u32)small_integer(word_at(&v8->object, V8_LENGTH)) : 0);
	v8->table.offset = -1;
	v8->table.target = offset;
	v8->table.number = v8->table.position = 0;
	v8->table.shift = 0;
	v8->table.reads_position = v8->has_listed = false;
	walk->stage = SCRIPT_SEEKS_POSITION;
}

static __always_inline void begin_bytecode_table(struct script_walk *walk, __u64 bytecode,
						 __s64 offset)
{
	const struct v8_layout *layout = &walk->runtime.v8;
	bool is_there = v8_read(walk, bytecode) == layout->types.bytecode;

	begin_table(walk, is_there ? word_at(&walk->v8.object, layout->bytecode.positions) : 0,
		    offset);
}

/* A number has seven bits in a byte, and its sign in the lowest. False at the end of the search. */
SCRIPT_SUBPROGRAM bool v8_take_table_byte(struct script_walk *walk, __u32 byte)
{
	struct v8_walk *v8;
	__u64 number;

	if (!walk)
		return false;
	v8 = &walk->v8;
	number = v8->table.number | (__u64)(byte & 0x7f) << v8->table.shift % 64;
	v8->table.number = byte & 0x80 ? number : 0;
	v8->table.shift = byte & 0x80 ? v8->table.shift + 7 : 0;
	if (byte & 0x80)
		return true;
	v8->table.reads_position = !v8->table.reads_position;
	/* The sign of an offset only tells expressions from statements. */
	if (v8->table.reads_position) {
		v8->table.offset += (__u32)(number >> 1);
		return v8->table.offset <= v8->table.target;
	}
	v8->table.position += number >> 1 ^ -(number & 1);
	return true;
}

static __always_inline void v8_seek_position(struct script_walk *walk)
{
	struct v8_walk *v8 = &walk->v8;
	__u64 size = at_most(v8->table.end - v8->table.at, V8_TABLE_PIECE);

	opaque(size);
	walk->stage = SCRIPT_LISTS_SITE;
	if (!size || size > V8_TABLE_PIECE ||
	    !script_read(walk, v8->table.bytes, size, v8->table.at))
		return;
	for (int i = 0; i < V8_TABLE_PIECE; i++)
		if (v8->table.at++ == v8->table.end ||
		    !v8_take_table_byte(walk, v8->table.bytes[i]))
			return;
	walk->stage = SCRIPT_SEEKS_POSITION;
}

static __always_inline void list_function(struct script_walk *walk, __u64 shared, __u64 position)
{
	if (!v8_identify(walk, shared))
		lose_name(walk, LOST_NAME_UNREADABLE);
	else if (add_to_site(walk, place_in_script(position)))
		v8_name_if_new(walk);
}

/* Lists one more function. */
static __always_inline void v8_list_site(struct script_walk *walk)
{
	const struct v8_layout *layout = &walk->runtime.v8;
	struct v8_walk *v8 = &walk->v8;
	__u64 position = v8->table.position, inlining = inlining_of(position);
	__u64 shared = v8->is_optimized ? v8->code.shared : v8->shared;

	if (v8->has_listed)
		return finish_site(walk);
	v8->has_listed = !inlining || !v8->is_optimized;
	if (!v8->has_listed) {
		__s32 literal;

		inlining = untagged(v8_member(walk, v8->code.data, layout->data.inlinings)) +
			   V8_ITEMS + (inlining - 1) * V8_INLINING_SIZE;
		v8->table.position = script_word(walk, inlining);
		literal = (__s32)script_half(walk, inlining + 8);
		/* A function that is inlined into itself is not among the literals. */
		if (literal >= 0)
			shared = v8_member(walk,
					   v8_member(walk, v8->code.data, layout->data.literals),
					   V8_ITEMS + 8U * literal);
	}
	list_function(walk, shared, position);
}
