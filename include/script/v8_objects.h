/*
 * Reads V8's functions.
 *
 *   JSFunction -> SharedFunctionInfo -> ScopeInfo -> its name
 *                        '-> Script -> its file, its source
 *
 * The collector moves all of these, so an id has none of their addresses: it is made of the numbers
 * that V8 gives to a script and to a function in it.
 */
#pragma once

#include "script/naming.h"
#include "script/window.h"

/* What no version has moved. */
#define V8_OBJECT_HEAD 80
#define V8_MAP_TYPE    12
#define V8_LENGTH      8
#define V8_ITEMS       16

#define V8_DEBUG_INFO_SCRIPT 24
#define V8_SCRIPT_SOURCE     8
#define V8_SCRIPT_NAME	     16
#define V8_SCRIPT_LINE	     24
#define V8_SCRIPT_ID	     64

#define V8_SCOPE_LOCALS	  24
#define V8_INLINED_LOCALS 75 /* with so many, a table has their names */

#define V8_STRING_HASH	 8
#define V8_STRING_LENGTH 12
#define V8_STRING_FIRST	 16 /* the letters, or the string that has them */
#define V8_STRING_SECOND 24

#define STRING_LINKS 3

/* The bits of a string's type. */
enum v8_string {
	STRING_SEQUENTIAL = 0,
	STRING_JOINED = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
	STRING_SHAPE = 7,
	STRING_ONE_BYTE = 8,
	STRING_UNCACHED = 16,
	STRING_TYPES = 128,
};

static __always_inline __s32 small_integer(__u64 word)
{
	return (__s32)(word >> 32);
}

/* A weak reference has both low bits set. */
static __always_inline __u64 untagged(__u64 reference)
{
	return reference & ~3ULL;
}

static __always_inline __u64 v8_member(struct script_walk *walk, __u64 object, __u32 offset)
{
	return script_word(walk, untagged(object) + offset);
}

static __always_inline __u64 slot_among(__u64 slots, __u64 key)
{
	__u64 hash = mix(0, key);

	/* Linux 6.1 knows no bounds after an xor, so the mask must come last. */
	opaque(hash);
	return (hash >> 32) % slots;
}

static __always_inline bool copy_head(struct script_walk *walk, __u64 address)
{
	__u64 rest = rest_of_page(address);

	walk->v8.address = address;
	opaque(rest);
	return script_read(walk, &walk->v8.object, V8_OBJECT_HEAD, address) ||
	       (rest && rest < V8_OBJECT_HEAD &&
		script_read(walk, &walk->v8.object, rest, address));
}

/* Of the object that has been copied; or -1. A stack has the same few kinds over and over. */
static __always_inline int type_of_copy(struct script_walk *walk)
{
	__u64 map = walk->v8.object.words[0];
	__u64 *known = &walk->v8.maps[slot_among(V8_KNOWN_MAPS, map)];
	__u16 type;

	if (map && *known >> 16 == map)
		return (__u16)*known;
	if (!script_read(walk, &type, sizeof(type), untagged(map) + V8_MAP_TYPE))
		return -1;
	*known = map << 16 | type;
	return type;
}

/* Copies the start of an object into the walk. Returns its type, or -1. */
SCRIPT_SUBPROGRAM int v8_read(struct script_walk *walk, __u64 reference)
{
	if (!walk || !(reference & 1) || !copy_head(walk, untagged(reference)))
		return -1;
	/* An object that the collector has just moved has its new address in place of its map. */
	if (!(walk->v8.object.words[0] & 1) && !copy_head(walk, walk->v8.object.words[0]))
		return -1;
	return type_of_copy(walk);
}

/* The SharedFunctionInfo of a function; 0 if it is none. */
static __always_inline __u64 v8_shared_of(struct script_walk *walk, __u64 function)
{
	const struct v8_layout *layout = &walk->runtime.v8;
	int type = v8_read(walk, function);

	if (type < layout->types.first_function || type > layout->types.last_function)
		return 0;
	return word_at(&walk->v8.object, layout->function.shared);
}

/* Makes @string a @part of the function, and returns its size. It is empty unless it is flat. */
SCRIPT_SUBPROGRAM __u32 v8_take_string(struct script_walk *walk, __u64 string, __u32 part)
{
	const union object_copy *head;
	struct remote_bytes *bytes;
	__u64 start = 0, length;
	int type;

	if (!walk || part >= FUNCTION_PARTS)
		return 0;
	head = &walk->v8.object;
	bytes = &walk->parts[part];
	*bytes = (struct remote_bytes){ .form = 1 };
	type = v8_read(walk, string);
	length = half_at(head, V8_STRING_LENGTH);
	/* Joined, sliced and thin strings have an odd shape, and lead to another. */
	for (int i = 0; i < STRING_LINKS && type >= 0 && type < STRING_TYPES && (type & 1); i++) {
		if ((type & STRING_SHAPE) == STRING_SLICED)
			start += (__u32)small_integer(word_at(head, V8_STRING_SECOND));
		type = v8_read(walk, word_at(head, V8_STRING_FIRST));
	}
	if (type < 0 || type >= STRING_TYPES || (type & 1) ||
	    start + length > half_at(head, V8_STRING_LENGTH))
		return 0;
	if ((type & STRING_SHAPE) == STRING_SEQUENTIAL)
		bytes->address = walk->v8.address + V8_STRING_FIRST;
	else if (!(type & STRING_UNCACHED))
		bytes->address = word_at(head, V8_STRING_SECOND);
	else
		return 0;
	bytes->form = type & STRING_ONE_BYTE ? 1 : 2;
	bytes->address += start * bytes->form;
	bytes->size = length * bytes->form;
	return bytes->size;
}

static __always_inline void v8_cut_part(struct script_walk *walk, enum function_part part)
{
	struct remote_bytes *text = &walk->parts[part];

	*text = kept_text(part, text->address, text->size, text->form);
}

/* A builtin has none, and gets no id for it. */
static __always_inline void v8_enter_script(struct script_walk *walk, __u64 script)
{
	const struct v8_layout *layout = &walk->runtime.v8;
	struct v8_walk *v8 = &walk->v8;
	int type = v8_read(walk, script);

	v8->script = script;
	v8->script_id = 0;
	if (type == layout->types.debug_info)
		type = v8_read(walk, word_at(&v8->object, V8_DEBUG_INFO_SCRIPT));
	if (type != layout->types.script)
		return;
	/* Each worker numbers its own. */
	v8->script_id = function_id(mix(mix(mix(walk->seed, walk->tid), walk->thread_pointer),
					word_at(&v8->object, V8_SCRIPT_ID)));
	v8->source = word_at(&v8->object, V8_SCRIPT_SOURCE);
	v8->file = word_at(&v8->object, V8_SCRIPT_NAME);
	v8->first_line = small_integer(word_at(&v8->object, V8_SCRIPT_LINE)) + 1U;
}

/* Sets walk->function, unless @shared is no SharedFunctionInfo. */
SCRIPT_SUBPROGRAM bool v8_identify(struct script_walk *walk, __u64 shared)
{
	const struct v8_layout *layout;
	struct v8_walk *v8;
	__u64 number, script;

	if (!walk)
		return false;
	v8 = &walk->v8;
	layout = &walk->runtime.v8;
	if (shared && shared == v8->shared && walk->function >= SCRIPT_MARKS)
		return true;
	v8->shared = 0;
	if (v8_read(walk, shared) != layout->types.shared)
		return false;
	v8->scope = word_at(&v8->object, layout->shared.scope);
	number = half_at(&v8->object, layout->shared.flags + 4);
	script = word_at(&v8->object, layout->shared.script);
	if (script != v8->script)
		v8_enter_script(walk, script);
	v8->is_top_level = !number;
	/* A builtin has its name in place of a scope: take the hash and the length of that. */
	if (!v8->script_id)
		number = mix(walk->seed, v8_member(walk, v8->scope, V8_STRING_HASH));
	walk->function = function_id(mix(v8->script_id, number));
	v8->shared = shared;
	return true;
}

/* Takes its own name, or else the one that V8 has inferred. Returns where it starts. */
static __always_inline __u32 v8_take_name(struct script_walk *walk)
{
	enum {
		NAME = 0,
		INFERRED_NAME = 16,
		START = 24
	};
	const struct v8_layout *layout = &walk->runtime.v8;
	struct v8_walk *v8 = &walk->v8;
	__u64 locals, names, start;

	walk->parts[PART_NAME] = (struct remote_bytes){ .form = 1 };
	if (v8_read(walk, v8->scope) != layout->types.scope) {
		v8_take_string(walk, v8->scope, PART_NAME);
		return 0;
	}
	if (v8->is_top_level)
		return 0;
	locals = (__u32)small_integer(word_at(&v8->object, V8_SCOPE_LOCALS));
	names = v8->address + layout->scope.variables +
		8 * (locals + (locals < V8_INLINED_LOCALS ? locals : 1));
	start = layout->scope.start ? v8->address + layout->scope.start : names + START;
	if (!v8_take_string(walk, script_word(walk, names + NAME), PART_NAME))
		v8_take_string(walk, script_word(walk, names + INFERRED_NAME), PART_NAME);
	return small_integer(script_word(walk, start));
}

/* Userspace counts the lines of the source, which may be megabytes long. */
static __always_inline void v8_tell_of_source(struct script_walk *walk, __u32 start)
{
	struct remote_bytes *text = &walk->parts[PART_LINES];
	struct source_place *source = &walk->piece.source;
	__u64 size = v8_take_string(walk, walk->v8.source, PART_LINES);

	*source = (struct source_place){ walk->v8.script_id, text->address, size,
					 walk->pid,	     walk->tid,	    start };
	size = at_most(size, sizeof(source->head));
	opaque(size);
	if (size <= sizeof(source->head))
		script_read(walk, source->head, size, text->address);
	walk->piece.header.form = text->form;
	walk->piece.header.size = sizeof(*source);
	text->size = 0;
	walk->is_urgent |= !script_knows(walk, walk->v8.script_id, false);
	script_knows(walk, walk->v8.script_id, true);
}

/* After v8_identify(). */
SCRIPT_SUBPROGRAM int v8_name_if_new(struct script_walk *walk)
{
	__u32 start;

	if (!walk || !is_new_function(walk, walk->function))
		return 0;
	start = v8_take_name(walk);
	v8_cut_part(walk, PART_NAME);
	v8_take_string(walk, walk->v8.script_id ? walk->v8.file : 0, PART_FILE);
	v8_cut_part(walk, PART_FILE);
	walk->parts[PART_LINES].size = 0;
	walk->piece.header.first_line = walk->v8.first_line;
	begin_naming(walk);
	if (!walk->v8.script_id) {
		next_part(walk);
		return 0;
	}
	v8_tell_of_source(walk, start);
	if (pay_for_piece(walk, sizeof(struct source_place)))
		walk->stage = SCRIPT_HAS_PIECE;
	else
		lose_name(walk, LOST_NAME_NOT_SENT);
	return 0;
}
