/*
 * Reads HotSpot's methods.
 *
 *   Method -> ConstMethod -> ConstantPool -> Klass -> its name
 *               '-> bytecode, lines   '-> the names of the method and of the file
 */
#pragma once

#include "script/naming.h"
#include "script/window.h"

#define HOTSPOT_HAS_LINES 1
/* Names of stubs are shorter. */
#define LONGEST_STUB_NAME 96

static __always_inline __u64 hotspot_constant(struct script_walk *walk, __u16 index)
{
	/* Up to JDK 11, the lowest bit marks a name that the pool holds a reference to. */
	return script_word(walk, walk->hotspot.pool + walk->runtime.hotspot.pool.size + 8 * index) &
	       ~1ULL;
}

/* Makes @symbol a @part of the function. Returns a hash of its text, or 0 if it is none. */
SCRIPT_SUBPROGRAM __u64 hotspot_take_symbol(struct script_walk *walk, __u64 symbol, __u32 part)
{
	const union object_copy *head;
	__u64 length, body, hash;

	if (!walk || part >= FUNCTION_PARTS)
		return 0;
	walk->parts[part] = (struct remote_bytes){ 0 };
	head = symbol % 8 ? NULL : read_through(walk, &walk->texts, symbol, 8);
	if (!head)
		return 0;
	length = short_at(head, walk->runtime.hotspot.symbol.length);
	body = walk->runtime.hotspot.symbol.body;
	/* The first word also has a count of references, and perhaps the first two letters. */
	hash = mix(length,
		   body < 8 && length > 1 ? short_at(head, 6) : head->bytes[6] * (body < 8));
	walk->parts[part] = kept_text(part, symbol + body, length, FORM_UTF8);
	if (body + length <= 8)
		return length ? hash | 1 : 0;
	length = at_most(body + length - 8, LONGEST_TEXT);
	if (!bring_into(walk, &walk->texts, symbol + 8, length))
		return 0;
	return mix(hash, hash_in_window(&walk->texts, symbol + 8, length)) | 1;
}

/*
 * What stands for @symbol in an id, or 0. The next class to be loaded often gets all the addresses
 * of one that was unloaded, so that is its text. But nothing in the archive is ever unloaded, and
 * its pages may be gone, so there the address does.
 */
static __always_inline __u64 hotspot_symbol_id(struct script_walk *walk, __u64 symbol)
{
	if (symbol >= walk->hotspot.archive && symbol < walk->hotspot.archive_end)
		return symbol;
	return hotspot_take_symbol(walk, symbol, PART_NAME);
}

/* Sets walk->function, unless @method is none. A name that is paged out does not end the walk. */
SCRIPT_SUBPROGRAM bool hotspot_identify(struct script_walk *walk, __u64 method)
{
	const struct hotspot_layout *layout;
	const union object_copy *constant;
	struct hotspot_walk *java;
	__u64 address, name, class;

	if (!walk || !method || method % 8)
		return false;
	java = &walk->hotspot;
	layout = &walk->runtime.hotspot;
	if (method == java->method && walk->function >= SCRIPT_MARKS)
		return true;
	java->method = 0;
	address = script_word(walk, method + layout->method.constant_part);
	if (!script_read(walk, &java->object, layout->method.size, address))
		return false;
	constant = &java->object;
	java->bytecode = address + layout->method.size;
	java->bytecode_size = short_at(constant, layout->method.code_size);
	java->pool = word_at(constant, layout->method.pool);
	java->class = script_word(walk, java->pool + layout->pool.holder);
	java->name = hotspot_constant(walk, short_at(constant, layout->method.name));
	java->class_name = script_word(walk, java->class + layout->class.name);
	if (!java->name || !java->class_name || (java->name | java->class_name) % 8)
		return false;
	name = hotspot_symbol_id(walk, java->name);
	class = hotspot_symbol_id(walk, java->class_name);
	if (!name || !class) {
		walk->function = LOST_NAME_UNREADABLE;
		return true;
	}
	/* What follows the bytecode. The lines come first, and say themselves where they end. */
	java->lines_size = address + 8ULL * half_at(constant, layout->method.words) -
			   (java->bytecode + java->bytecode_size);
	walk->function =
		function_id(mix(mix(mix(mix(walk->seed, address), name), class), java->lines_size));
	if (!(short_at(constant, layout->method.flags) & HOTSPOT_HAS_LINES))
		java->lines_size = 0;
	java->method = method;
	return true;
}

/* After hotspot_identify(). */
SCRIPT_SUBPROGRAM int hotspot_name_if_new(struct script_walk *walk)
{
	const struct hotspot_layout *layout;
	const struct hotspot_walk *java;
	__u16 source;

	if (!walk || !is_new_function(walk, walk->function))
		return 0;
	java = &walk->hotspot;
	layout = &walk->runtime.hotspot;
	if (!hotspot_take_symbol(walk, java->name, PART_NAME) ||
	    !hotspot_take_symbol(walk, java->class_name, PART_CLASS)) {
		lose_name(walk, LOST_NAME_UNREADABLE);
		return 0;
	}
	source = script_half(walk, layout->class.source ? java->class + layout->class.source
							: java->pool + layout->pool.source);
	hotspot_take_symbol(walk, source ? hotspot_constant(walk, source) : 0, PART_FILE);
	/* No table takes more than a few bytes for each byte of code. */
	walk->parts[PART_LINES] =
		(struct remote_bytes){ java->bytecode + java->bytecode_size,
				       at_most(java->lines_size, 4 * java->bytecode_size + 8),
				       walk->runtime.major };
	begin_naming(walk);
	return 0;
}

/* Makes the stub whose name is at @name the function of the walk. */
static __always_inline void hotspot_identify_stub(struct script_walk *walk, __u64 name)
{
	walk->hotspot.method = 0;
	walk->function = function_id(mix(mix(walk->seed, name), script_word(walk, name)));
}

static __always_inline void hotspot_name_stub_if_new(struct script_walk *walk, __u64 name)
{
	__u64 size = LONGEST_STUB_NAME;

	if (!is_new_function(walk, walk->function))
		return;
	if (!script_half(walk, name + size))
		size = at_most(size, rest_of_page(name + 1) + 1);
	__builtin_memset(walk->parts, 0, sizeof(walk->parts));
	walk->parts[PART_NAME] = (struct remote_bytes){ name, size, FORM_UTF8 };
	begin_naming(walk);
}
