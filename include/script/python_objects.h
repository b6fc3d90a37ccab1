/* Reads CPython's code objects, and the strings in them. */
#pragma once

#include "script/naming.h"
#include "script/window.h"

/* What no version has moved. The offsets are from the end of an object's header. */
#define PYTHON_HASH	  8
#define PYTHON_TEXT_STATE 16
#define PYTHON_BYTES_DATA 16
#define PYTHON_TYPE_FLAGS 152

#define PYTHON_IS_BYTES (1ULL << 27)
#define PYTHON_IS_TEXT	(1ULL << 28)

/* The bits of a string's state, from its kind on. */
#define PYTHON_TEXT_KIND    7
#define PYTHON_TEXT_COMPACT 8
#define PYTHON_TEXT_ASCII   16

static __always_inline struct memory_window *python_window_of(struct script_walk *walk,
							      enum function_part part)
{
	return part == PART_LINES ? &walk->lines : &walk->texts;
}

/* The start of a string or of bytes, or NULL. */
static __always_inline const union object_copy *
python_read_head(struct script_walk *walk, __u64 object, enum function_part part)
{
	return read_text_object(walk, python_window_of(walk, part), object,
				walk->runtime.python.header + PYTHON_TEXT_STATE + sizeof(__u32));
}

static __always_inline bool python_has_type(struct script_walk *walk, const union object_copy *head,
					    __u64 flag)
{
	__u8 header = walk->runtime.python.header;

	return script_word(walk, word_at(head, header - 8) + header + PYTHON_TYPE_FLAGS) & flag;
}

/* Where the contents of @object are. */
static __always_inline struct remote_bytes python_find_bytes(struct script_walk *walk, __u64 object,
							     const union object_copy *head,
							     enum function_part part)
{
	const struct python_layout *layout = &walk->runtime.python;
	__u32 state =
		half_at(head, layout->header + PYTHON_TEXT_STATE) >> (layout->text.kind_bit & 15);
	__u64 length = word_at(head, layout->header), size = length * (state & PYTHON_TEXT_KIND);
	__u64 text = object + layout->text.compact_size;

	if (part == PART_LINES)
		return (struct remote_bytes){ object + layout->header + PYTHON_BYTES_DATA, length,
					      walk->runtime.minor, false };
	if (!(state & PYTHON_TEXT_COMPACT))
		text = script_word(walk, text);
	else if (state & PYTHON_TEXT_ASCII)
		text = object + layout->text.ascii_size;
	return kept_text(part, text, size, state & PYTHON_TEXT_KIND);
}

/* Stands for the size of @object and its first contents. It is 0 if they cannot be read. */
static __always_inline __u64 python_hash_part(struct script_walk *walk, __u64 object,
					      enum function_part part)
{
	const union object_copy *head = python_read_head(walk, object, part);
	struct memory_window *window = python_window_of(walk, part);
	struct remote_bytes bytes;
	__u64 hash, size;

	if (!head)
		return 0;
	/* It has one of its own once it has been a key. */
	hash = word_at(head, walk->runtime.python.header + PYTHON_HASH);
	if (hash != ~0ULL)
		return hash | 1;
	bytes = python_find_bytes(walk, object, head, part);
	size = at_most(bytes.size, LONGEST_TEXT);
	if (!bring_into(walk, window, bytes.address, size))
		return 0;
	return mix(hash_in_window(window, bytes.address, size), 8ULL * bytes.size + bytes.form) | 1;
}

/* The frames of a stack share a few files, so this is seldom called. */
SCRIPT_SUBPROGRAM __u64 python_hash_path(struct script_walk *walk, __u64 string)
{
	return walk ? python_hash_part(walk, string, PART_FILE) : 0;
}

/*
 * The id of @code. A freed one's successor often gets its address, and those of its parts too. From
 * 3.12 each has a serial number; before, only the contents tell them apart.
 */
static __always_inline __u64 python_function_id(struct script_walk *walk,
						const union object_copy *code)
{
	const struct python_layout *layout = &walk->runtime.python;
	struct python_walk *python = &walk->python;
	__u64 file = word_at(code, layout->code.file), name_hash;
	__u64 serial = layout->code.version ? half_at(code, layout->code.version) : 0;
	__u64 hash = mix(mix(walk->seed, python->code),
			 serial << 32 | half_at(code, layout->code.first_line));

	if (serial)
		return function_id(mix(hash, file));
	if (file != python->file)
		python->file_hash = python_hash_path(walk, file);
	python->file = file;
	name_hash = python_hash_part(walk, word_at(code, layout->code.name), PART_NAME);
	if (!name_hash || !python->file_hash)
		return LOST_NAME_UNREADABLE;
	hash = mix(mix(hash, python->file_hash), name_hash);
	return function_id(
		mix(hash, python_hash_part(walk, word_at(code, layout->code.lines), PART_LINES)));
}

/* Finds the bytes of @object, which is a @part of a function. Returns MARK_NONE, or why not. */
SCRIPT_SUBPROGRAM int python_find_part(struct script_walk *walk, __u64 object, __u32 part)
{
	const union object_copy *head;

	if (!walk || part >= FUNCTION_PARTS)
		return LOST_GARBAGE;
	walk->parts[part] = (struct remote_bytes){ 0 };
	head = python_read_head(walk, object, part);
	if (!head)
		return part == PART_LINES ? MARK_NONE : LOST_NAME_UNREADABLE;
	if (!python_has_type(walk, head, part == PART_LINES ? PYTHON_IS_BYTES : PYTHON_IS_TEXT))
		return LOST_GARBAGE;
	walk->parts[part] = python_find_bytes(walk, object, head, part);
	return MARK_NONE;
}

/* This is also what shows that @code is a code object. */
static __always_inline enum script_mark python_find_parts(struct script_walk *walk,
							  const union object_copy *code)
{
	const struct python_layout *layout = &walk->runtime.python;

	walk->piece.header.first_line = half_at(code, layout->code.first_line);
	return python_find_part(walk, word_at(code, layout->code.lines), PART_LINES) ?:
	       python_find_part(walk, word_at(code, layout->code.file), PART_FILE) ?:
	       python_find_part(walk, word_at(code, layout->code.name), PART_NAME);
}
