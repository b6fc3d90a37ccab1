/* Reads CPython's code objects, and the strings in them. */
#pragma once

#include "script/naming.h"

/* What no version has moved. The offsets are from the end of an object's header. */
#define PYTHON_TEXT_HASH  8
#define PYTHON_TEXT_STATE 16
#define PYTHON_BYTES_DATA 16
#define PYTHON_TYPE_FLAGS 152

#define PYTHON_IS_BYTES (1ULL << 27)
#define PYTHON_IS_TEXT	(1ULL << 28)

/* The bits of a string's state, from its kind on. */
#define PYTHON_TEXT_KIND    7
#define PYTHON_TEXT_COMPACT 8
#define PYTHON_TEXT_ASCII   16

/* Most names end within this of the start of their string. */
#define PYTHON_USUAL_STRING 112

/* Brings the start of a string or of bytes into walk->copy. Returns its size, or 0. */
static __always_inline __u8 python_read_head(struct script_walk *walk, __u64 object)
{
	__u8 size = object % SMALLEST_PAGE <= SMALLEST_PAGE - PYTHON_USUAL_STRING
			    ? PYTHON_USUAL_STRING
			    : walk->runtime.python.header + PYTHON_TEXT_STATE + 4;

	return script_read(walk, &walk->copy, size, object) ? size : 0;
}

/* These two are about the object in walk->copy. */
static __always_inline bool python_has_type(struct script_walk *walk, __u64 flag)
{
	__u8 header = walk->runtime.python.header;

	return script_word(walk, word_at(&walk->copy, header - 8) + header + PYTHON_TYPE_FLAGS) &
	       flag;
}

/* Where the characters of @string are. Of a path that is too long, the end says more. */
static __always_inline void python_find_text(struct script_walk *walk, __u64 string, bool is_path,
					     struct remote_bytes *text)
{
	const struct python_layout *layout = &walk->runtime.python;
	__u32 state = half_at(&walk->copy, layout->header + PYTHON_TEXT_STATE) >>
		      (layout->text.kind_bit & 15);
	__u64 size = word_at(&walk->copy, layout->header) * (state & PYTHON_TEXT_KIND);

	if (!(state & PYTHON_TEXT_COMPACT))
		text->address = script_word(walk, string + layout->text.compact_size);
	else if (state & PYTHON_TEXT_ASCII)
		text->address = string + layout->text.ascii_size;
	else
		text->address = string + layout->text.compact_size;
	text->form = state & PYTHON_TEXT_KIND;
	text->is_cut = size > LONGEST_TEXT;
	text->size = text->is_cut ? LONGEST_TEXT : size;
	if (is_path)
		text->address += size - text->size;
}

/* Stands for all that we would show of a string. It is 0 if that cannot be read. */
SCRIPT_SUBPROGRAM __u64 python_hash_text(struct script_walk *walk, __u64 string, bool is_path)
{
	struct remote_bytes text;
	__u64 hash, at_hand, start, size;

	at_hand = walk ? python_read_head(walk, string) : 0;
	if (!at_hand)
		return 0;
	/* A string has one of its own once it has been a key. */
	hash = word_at(&walk->copy, walk->runtime.python.header + PYTHON_TEXT_HASH);
	if (hash != ~0ULL)
		return hash | 1;
	python_find_text(walk, string, is_path, &text);
	start = text.address - string;
	size = text.size;
	opaque(size);
	if (start >= at_hand || start + size > at_hand) {
		start = 0;
		if (size > LONGEST_TEXT || !script_read(walk, walk->text, size, text.address))
			return 0;
	}
	return hash_text(walk, start / 8, &text);
}

/*
 * The id of the code object in code_copy. A freed one's successor often gets its address, and those
 * of its strings too. From 3.12 each has a serial number; before, only the text tells them apart.
 */
static __always_inline __u64 python_function_id(struct script_walk *walk)
{
	const struct python_layout *layout = &walk->runtime.python;
	struct python_walk *python = &walk->python;
	const union object_copy *code = &python->code_copy;
	__u64 file = word_at(code, layout->code.file), name_hash;
	__u64 serial = layout->code.version ? half_at(code, layout->code.version) : 0;
	__u64 hash = mix(mix(walk->seed, python->code), word_at(code, layout->code.lines));

	hash = mix(hash, serial << 32 | half_at(code, layout->code.first_line));
	if (serial)
		return function_id(mix(hash, file));
	if (file != python->file)
		python->file_hash = python_hash_text(walk, file, true);
	python->file = file;
	name_hash = python_hash_text(walk, word_at(code, layout->code.name), false);
	if (!name_hash || !python->file_hash)
		return LOST_NAME_UNREADABLE;
	return function_id(mix(mix(hash, python->file_hash), name_hash));
}

/* Finds one of the parts of the code object in code_copy. Returns MARK_NONE, or why not. */
SCRIPT_SUBPROGRAM int python_find_part(struct script_walk *walk, __u64 object, __u32 part)
{
	struct remote_bytes *bytes;
	__u64 size;

	if (!walk || part >= FUNCTION_PARTS)
		return LOST_GARBAGE;
	bytes = &walk->parts[part];
	*bytes = (struct remote_bytes){ 0 };
	if (!python_read_head(walk, object))
		return part == PART_LINES ? MARK_NONE : LOST_NAME_UNREADABLE;
	if (!python_has_type(walk, part == PART_LINES ? PYTHON_IS_BYTES : PYTHON_IS_TEXT))
		return LOST_GARBAGE;
	if (part != PART_LINES) {
		python_find_text(walk, object, part == PART_FILE, bytes);
		return MARK_NONE;
	}
	size = word_at(&walk->copy, walk->runtime.python.header);
	bytes->address = object + walk->runtime.python.header + PYTHON_BYTES_DATA;
	bytes->size = size < LONGEST_LINE_TABLE ? size : LONGEST_LINE_TABLE;
	bytes->form = walk->runtime.minor;
	return MARK_NONE;
}

/* This is also what shows that the thing in code_copy is a code object. */
static __always_inline enum script_mark python_find_parts(struct script_walk *walk)
{
	const struct python_layout *layout = &walk->runtime.python;
	const union object_copy *code = &walk->python.code_copy;

	walk->piece.header.first_line = half_at(code, layout->code.first_line);
	return python_find_part(walk, word_at(code, layout->code.lines), PART_LINES) ?:
	       python_find_part(walk, word_at(code, layout->code.file), PART_FILE) ?:
	       python_find_part(walk, word_at(code, layout->code.name), PART_NAME);
}
