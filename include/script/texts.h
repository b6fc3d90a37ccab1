/*
 * For a language whose functions have no serial numbers, and whose positions are lines. The id of a
 * function is a hash of its very file, class and name, so nothing that is freed can lend those.
 *
 * Its walker sets the three parts, and then calls add_named_frame().
 */
#pragma once

#include "script/naming.h"
#include "script/window.h"

#define FORM_LATIN1 1

#define TEXT_CHUNK   256
#define EACH_BYTE    0x0101010101010101ULL
#define LONGEST_PATH 4096

static __always_inline void begin_texts(struct script_walk *walk)
{
	__builtin_memset(walk->seen, 0, sizeof(walk->seen));
}

static __always_inline void clear_part(struct script_walk *walk, enum function_part part)
{
	walk->parts[part] = (struct remote_bytes){ 0 };
	walk->seen[part].object = 0;
	walk->seen[part].hash = 1;
}

/* It is unreadable until set_part(). */
static __always_inline void forget_part(struct script_walk *walk, enum function_part part)
{
	walk->seen[part].object = walk->seen[part].hash = 0;
}

/*
 * Whether @part is yet to be read from @object. If so, it is unreadable until set_part(). Frames
 * share a few files and classes, so often it is that of the frame before.
 */
static __always_inline bool begin_part(struct script_walk *walk, enum function_part part,
				       __u64 object)
{
	if (!object)
		clear_part(walk, part);
	if (object == walk->seen[part].object)
		return false;
	walk->seen[part].object = object;
	walk->seen[part].hash = 0;
	return true;
}

SCRIPT_SUBPROGRAM int set_part(struct script_walk *walk, __u32 part, __u64 address, __u64 size,
			       __u32 form)
{
	struct remote_bytes text = kept_text(part, address, size, form);

	if (!walk || part >= FUNCTION_PARTS)
		return 0;
	walk->parts[part] = text;
	if (bring_into(walk, &walk->texts, text.address, text.size))
		walk->seen[part].hash =
			mix(hash_in_window(&walk->texts, text.address, text.size), form) | 1;
	return 0;
}

/* How many of the @size bytes at @address come before a NUL. Below 0 if they cannot be read. */
SCRIPT_SUBPROGRAM int length_in_chunk(struct script_walk *walk, __u64 address, __u64 size)
{
	const union object_copy *chunk =
		walk ? read_through(walk, &walk->texts, address, size) : NULL;

	if (!chunk)
		return -1;
	for (int i = 0; i < TEXT_CHUNK / 8; i++) {
		/* Its lowest bit is the top one of the first NUL. */
		__u64 nuls = (chunk->words[i] - EACH_BYTE) & ~chunk->words[i] & EACH_BYTE << 7;

		if (nuls)
			return at_most(8 * i + __builtin_popcountll((nuls & -nuls) - 1) / 8, size);
	}
	return size;
}

/* From a string of C's. */
static __always_inline void set_terminated_part(struct script_walk *walk, enum function_part part,
						__u64 text)
{
	__u64 end = text;

	if (!begin_part(walk, part, text))
		return;
	for (int i = 0; i < LONGEST_PATH / TEXT_CHUNK + 2; i++) {
		int size = at_most(rest_of_page(end + 1) + 1, TEXT_CHUNK);
		int length = length_in_chunk(walk, end, size);

		if (length < 0)
			return;
		end += length;
		if (length < size)
			break;
	}
	set_part(walk, part, text, end - text, FORM_UTF8);
}

/* @kind goes with the names, for the language's own use. This is the last thing that a step does.
 */
SCRIPT_SUBPROGRAM int add_named_frame(struct script_walk *walk, __u32 kind, __u32 line)
{
	__u64 hash;

	if (!walk)
		return 0;
	if (walk->depth >= walk->max_depth) {
		end_script_walk(walk, LOST_TOO_DEEP);
		return 0;
	}
	hash = mix(mix(walk->seed, kind), walk->seen[PART_FILE].hash);
	hash = mix(mix(hash, walk->seen[PART_CLASS].hash), walk->seen[PART_NAME].hash);
	walk->function = function_id(hash);
	if (!walk->seen[PART_FILE].hash || !walk->seen[PART_CLASS].hash ||
	    !walk->seen[PART_NAME].hash)
		walk->function = LOST_NAME_UNREADABLE;
	walk->piece.header.kind = kind;
	if (is_new_function(walk, walk->function)) {
		begin_naming(walk);
		next_part(walk);
	}
	add_to_group(walk, walk->function, (__s32)line < 0 ? 0 : line);
	return 0;
}
