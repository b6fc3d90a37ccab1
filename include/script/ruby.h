/*
 * Walks the frames of a Ruby thread, or of the fiber that it runs.
 *
 *   execution context -> control frames, in an array
 *                          |-> instruction sequence -> label, path, lines
 *                          '-> environment -> ... -> its method's -> method entry -> class, id
 *
 * From 3.3 no symbol is exported that leads to a context, so the native stack is searched for it.
 */
#pragma once

#include "script/state_search.h"
#include "script/texts.h"

/* The offsets that differ between versions. The global state is the array of all symbols. */
OWN_STRUCT(ruby_layout, {
	__u8 machine_stack; /* in a context: where that starts; two words on, its size */
	__u8 frame_size;
	__u8 lines;	     /* in the body of a sequence: its struct ruby_lines */
	__u8 singleton_bit;  /* in the flags of a class */
	__u8 path, attached; /* in a class, from 3.3 */
	__u16 shapes;	     /* in the virtual machine, in 3.2 */
	__u8 has_symbols;
});

OWN_STRUCT(ruby_walk, {
	__u64 frame, innermost, end; /* the next, the first, and what follows the last */
	__u64 sequence;		     /* of the frame at hand, or 0 in a C function */
	__u64 pc, environment;
	__u64 shapes;
	int rescuing_line;
	bool ends_call;
	bool is_innermost_method;
});

enum ruby_kind {
	RUBY_IN_C = 1,
	RUBY_OF_SINGLETON = 2,
};

/* What no version has moved: */
enum {
	RUBY_CONTEXT_STACK = 0,
	RUBY_CONTEXT_STACK_WORDS = 8,
	RUBY_CONTEXT_FRAME = 16,
	RUBY_CONTEXT_THREAD = 48,
	RUBY_THREAD_MACHINE = 32,
	RUBY_FRAME_PC = 0,
	RUBY_FRAME_SEQUENCE = 16,
	RUBY_FRAME_ENVIRONMENT = 32,
	RUBY_SEQUENCE_BODY = 16,
	RUBY_BODY_CODE_WORDS = 4,
	RUBY_BODY_CODE = 8,
	RUBY_BODY_PATH = 64,
	RUBY_BODY_LABEL = 80,
	RUBY_ENTRY_DEFINITION = 16,
	RUBY_ENTRY_OWNER = 32,
	RUBY_DEFINITION_SEQUENCE = 8,
	RUBY_DEFINITION_ID = 32,
	RUBY_WRAPPED_ENTRY = 8,
	RUBY_STRING_LENGTH = 16,
	RUBY_STRING_TEXT = 24,
	RUBY_ARRAY_EMBEDDED = 16,
	RUBY_ARRAY_ITEMS = 32,
	RUBY_LINE_SIZE = 12,
};

/* An environment's pointer is to the last of these. */
struct ruby_environment {
	__u64 entry, outer, flags;
};

/* Of an environment: */
#define RUBY_IS_OUTERMOST 0x02
#define RUBY_ENDS_CALL	  0x20
#define RUBY_MAGIC	  0x7fff0001
#define RUBY_MAGIC_METHOD 0x11110001
#define RUBY_MAGIC_C	  0x55550001
#define RUBY_MAGIC_YIELD  0x66660001 /* to a block that is written in C */
#define RUBY_MAGIC_RESCUE 0x78880001
#define RUBY_MAGIC_DUMMY  0x79990001

/* Of an object: */
#define RUBY_TYPE	   0x1f
#define RUBY_CLASS	   0x02
#define RUBY_MODULE	   0x03
#define RUBY_STRING	   0x05
#define RUBY_ARRAY	   0x07
#define RUBY_STORAGE_BIT   0x2000 /* an array is embedded; a string is not */
#define RUBY_INTERNAL_TYPE 0xf01f
#define RUBY_WRAPPER	   0x201a /* takes the place of an entry once its method has set $~ */
#define RUBY_ENTRY	   0x601a
#define RUBY_SEQUENCE	   0x701a

/* An id is a serial number and four bits, but that of an operator is the number alone. */
#define RUBY_OPERATOR_IDS 256
#define RUBY_ID_SCOPE	  0x0e
#define RUBY_IDS_IN_PART  512

static __always_inline const struct ruby_layout *ruby_layout(const struct script_walk *walk)
{
	return (const void *)walk->runtime.layout;
}

static __always_inline struct ruby_walk *ruby_walk(struct script_walk *walk)
{
	return (void *)walk->own;
}

/* A value may be no pointer, but itself a number or nil. */
static __always_inline const union object_copy *ruby_read(struct script_walk *walk, __u64 value,
							  __u64 size)
{
	return value && value % 8 == 0 ? read_through(walk, &walk->functions, value, size) : NULL;
}

/* 0 unless @array is one. */
SCRIPT_SUBPROGRAM __u64 ruby_item(struct script_walk *walk, __u64 array, __u64 index)
{
	const union object_copy *copy = walk ? ruby_read(walk, array, RUBY_ARRAY_ITEMS + 8) : NULL;

	if (!copy || (copy->words[0] & RUBY_TYPE) != RUBY_ARRAY)
		return 0;
	array = copy->words[0] & RUBY_STORAGE_BIT ? array + RUBY_ARRAY_EMBEDDED
						  : word_at(copy, RUBY_ARRAY_ITEMS);
	return script_word(walk, array + 8 * index);
}

/* After begin_part(). */
SCRIPT_SUBPROGRAM int ruby_set_part(struct script_walk *walk, __u32 part, __u64 string)
{
	const union object_copy *copy =
		walk && string ? read_text_object(walk, &walk->texts, string, RUBY_STRING_TEXT + 8)
			       : NULL;
	__u64 length, text = string + RUBY_STRING_TEXT;

	if (!copy || (copy->words[0] & RUBY_TYPE) != RUBY_STRING)
		return 0;
	length = word_at(copy, RUBY_STRING_LENGTH);
	if (copy->words[0] & RUBY_STORAGE_BIT) {
		text = word_at(copy, RUBY_STRING_TEXT);
	} else if (is_before(&walk->runtime, 3, 2)) {
		length = copy->words[0] >> 14 & 31;
		text = string + RUBY_STRING_LENGTH;
	}
	return set_part(walk, part, text, length, FORM_UTF8);
}

/*
 * Before 3.3 a class keeps its path, and a singleton its object, among its variables. They come
 * first, but for a class that is named after it has been made. The program's own variables begin
 * with @, so their ids are of another scope.
 */
enum {
	RUBY_3_1_EXTENSION = 24,
	RUBY_3_1_VARIABLES = 8,
	RUBY_3_1_TABLE_ENTRIES = 48,
	RUBY_3_2_VARIABLES = 32,
	RUBY_3_2_SHAPE = 4,
	RUBY_MOST_VARIABLES = 64,
};

static __always_inline __u64 ruby_3_1_first_variable(struct script_walk *walk, __u64 class)
{
	__u64 extension = script_word(walk, class + RUBY_3_1_EXTENSION);
	__u64 table = script_word(walk, extension + RUBY_3_1_VARIABLES);
	struct {
		__u64 hash, id, value; /* a deleted one has a hash of all ones */
	} entry;

	if (!script_read(walk, &entry, sizeof(entry),
			 script_word(walk, table + RUBY_3_1_TABLE_ENTRIES)))
		return 0;
	return ~entry.hash && !(entry.id & RUBY_ID_SCOPE) ? entry.value : 0;
}

/* The id of each variable is in a shape, whose parent has the one before. */
static __always_inline __u64 ruby_3_2_first_variable(struct script_walk *walk, __u64 class)
{
	struct {
		__u64 unused, id;
		__u32 variables, other[2], parent;
	} shape = { .parent = script_half(walk, class + RUBY_3_2_SHAPE) };
	__u64 first = RUBY_ID_SCOPE;

	for (int i = 0; i < RUBY_MOST_VARIABLES; i++) {
		if (!script_read(walk, &shape, sizeof(shape),
				 ruby_walk(walk)->shapes + sizeof(shape) * shape.parent))
			return 0;
		if (!shape.variables)
			break;
		first = shape.id;
	}
	if (shape.variables || (first & RUBY_ID_SCOPE))
		return 0;
	return script_word(walk, script_word(walk, class + RUBY_3_2_VARIABLES));
}

/* The word at @offset in @class; or before 3.3, the variable that stands for it. */
SCRIPT_SUBPROGRAM __u64 ruby_class_member(struct script_walk *walk, __u64 class, __u32 offset)
{
	if (!walk)
		return 0;
	if (offset)
		return script_word(walk, class + offset);
	return ruby_layout(walk)->shapes ? ruby_3_2_first_variable(walk, class)
					 : ruby_3_1_first_variable(walk, class);
}

static __always_inline __u64 ruby_flags(struct script_walk *walk, __u64 value)
{
	return value && value % 8 == 0 ? script_half(walk, value) : 0;
}

/* Sets the class of a method of @owner, if that has a name. Returns its enum ruby_kind. */
SCRIPT_SUBPROGRAM int ruby_set_class(struct script_walk *walk, __u64 owner)
{
	__u64 flags, path;
	int kind = 0;

	if (!walk)
		return 0;
	flags = ruby_flags(walk, owner);
	if ((flags & RUBY_TYPE) == RUBY_CLASS &&
	    flags >> (ruby_layout(walk)->singleton_bit & 31) & 1) {
		kind = RUBY_OF_SINGLETON;
		owner = ruby_class_member(walk, owner, ruby_layout(walk)->attached);
		flags = ruby_flags(walk, owner);
	}
	if ((flags & RUBY_TYPE) != RUBY_CLASS && (flags & RUBY_TYPE) != RUBY_MODULE)
		owner = 0;
	if (!begin_part(walk, PART_CLASS, owner))
		return kind;
	path = ruby_class_member(walk, owner, ruby_layout(walk)->path);
	if ((ruby_flags(walk, path) & RUBY_TYPE) == RUBY_STRING)
		ruby_set_part(walk, PART_CLASS, path);
	else
		clear_part(walk, PART_CLASS);
	return kind;
}

/*
 * Some instructions have an entry among the lines. An index gives, for each word of code, the
 * number of entries up to there: at first as such, and then by blocks with a bit for each word.
 */
struct ruby_lines {
	__u64 entries, unused, count, index;
};

#define RUBY_DIRECT_WORDS 54 /* nine numbers of 7 bits share a word of the index */
#define RUBY_BLOCK_WORDS  512

struct ruby_index_block {
	__u32 before;
	__u64 before_each; /* of the bits but the first, within the block: 9 bits */
	__u64 bits[RUBY_BLOCK_WORDS / 64];
};

static __always_inline __u64 ruby_entries_up_to(struct script_walk *walk, __u64 index, __u64 word)
{
	const struct ruby_index_block *block;
	__u64 part, count;

	if (word < RUBY_DIRECT_WORDS)
		return script_word(walk, index + word / 9 * 8) >> (word % 9 * 7) & 0x7f;
	word -= RUBY_DIRECT_WORDS;
	index += RUBY_DIRECT_WORDS / 9 * 8ULL + word / RUBY_BLOCK_WORDS * sizeof(*block);
	block = (const void *)read_through(walk, &walk->functions, index, sizeof(*block));
	if (!block)
		return 0;
	part = word % RUBY_BLOCK_WORDS / 64;
	count = block->before + __builtin_popcountll(block->bits[part] << (63 - word % 64));
	return count + (part ? block->before_each >> (9 * (part - 1)) & 0x1ff : 0);
}

/* Of the @word of code, by the struct ruby_lines at @address. 0 if it cannot be had. */
SCRIPT_SUBPROGRAM int ruby_line(struct script_walk *walk, __u64 address, __u64 word)
{
	const struct ruby_lines *lines =
		walk ? (const void *)read_through(walk, &walk->functions, address, sizeof(*lines))
		     : NULL;
	__u64 entries, count, number;

	if (!lines)
		return 0;
	entries = lines->entries;
	count = (__u32)lines->count;
	number = count > 1 ? ruby_entries_up_to(walk, lines->index, word) : count;
	return number - 1 < count ? script_half(walk, entries + (number - 1) * RUBY_LINE_SIZE) : 0;
}

/* Sets the name and the file of the frame at hand. Returns its line, or -1 if it makes no sense. */
SCRIPT_SUBPROGRAM int ruby_read_sequence(struct script_walk *walk)
{
	const union object_copy *copy =
		walk ? ruby_read(walk, ruby_walk(walk)->sequence, RUBY_SEQUENCE_BODY + 8) : NULL;
	__u64 body, words, path, label;
	int line = 0;

	if (!copy || (copy->words[0] & RUBY_INTERNAL_TYPE) != RUBY_SEQUENCE)
		return -1;
	body = word_at(copy, RUBY_SEQUENCE_BODY);
	copy = ruby_read(walk, body, ruby_layout(walk)->lines + sizeof(struct ruby_lines));
	if (!copy)
		return -1;
	path = word_at(copy, RUBY_BODY_PATH);
	label = word_at(copy, RUBY_BODY_LABEL);
	/* The pc is past the instruction. Compiled code leaves any there until it calls. */
	words = (ruby_walk(walk)->pc - word_at(copy, RUBY_BODY_CODE)) / 8;
	if (words <= half_at(copy, RUBY_BODY_CODE_WORDS))
		line = ruby_line(walk, body + ruby_layout(walk)->lines, words - (words != 0));
	if (begin_part(walk, PART_NAME, label))
		ruby_set_part(walk, PART_NAME, label);
	/* An array has the real path too. */
	if (begin_part(walk, PART_FILE, path))
		ruby_set_part(walk, PART_FILE, ruby_item(walk, path, 0) ?: path);
	return line < 0 ? 0 : line;
}

static __always_inline void ruby_name_c_function(struct script_walk *walk, __u64 definition)
{
	__u64 id = script_word(walk, definition + RUBY_DEFINITION_ID), part;
	__u64 serial = id < RUBY_OPERATOR_IDS ? id : id >> 4;

	clear_part(walk, PART_FILE);
	forget_part(walk, PART_NAME);
	if (!id || !ruby_layout(walk)->has_symbols)
		return;
	part = ruby_item(walk, script_word(walk, walk->base + walk->runtime.state),
			 serial / RUBY_IDS_IN_PART);
	/* Each has its string, and then its symbol. */
	ruby_set_part(walk, PART_NAME, ruby_item(walk, part, serial % RUBY_IDS_IN_PART * 2));
}

/* @entry is of its method, if it has one. */
static __always_inline void ruby_add_frame(struct script_walk *walk, __u64 entry)
{
	const union object_copy *method = ruby_read(walk, entry, RUBY_ENTRY_OWNER + 8);
	struct ruby_walk *ruby = ruby_walk(walk);
	__u64 owner = 0, definition = 0;
	int kind, line = 0;

	if (method && (method->words[0] & RUBY_INTERNAL_TYPE) == RUBY_WRAPPER)
		method = ruby_read(walk, word_at(method, RUBY_WRAPPED_ENTRY), RUBY_ENTRY_OWNER + 8);
	if (method && (method->words[0] & RUBY_INTERNAL_TYPE) == RUBY_ENTRY) {
		owner = word_at(method, RUBY_ENTRY_OWNER);
		definition = word_at(method, RUBY_ENTRY_DEFINITION);
	}
	begin_stage(walk, SCRIPT_TAKES_FRAMES);
	/* The YJIT of 3.1 makes a frame the innermost before it fills it in. */
	if (ruby->is_innermost_method &&
	    script_word(walk, definition + RUBY_DEFINITION_SEQUENCE) != ruby->sequence)
		return;
	kind = ruby_set_class(walk, owner) | (ruby->sequence ? 0 : RUBY_IN_C);
	if (ruby->sequence)
		line = ruby_read_sequence(walk);
	else
		ruby_name_c_function(walk, definition);
	if (line < 0)
		return end_script_walk(walk, LOST_UNREADABLE);
	add_named_frame(walk, kind, ruby->rescuing_line ?: line);
	ruby->rescuing_line = 0;
	if (ruby->ends_call)
		end_call(walk);
}

static __always_inline const struct ruby_environment *ruby_environment(struct script_walk *walk)
{
	return (const void *)read_through(walk, &walk->lines,
					  ruby_walk(walk)->environment -
						  offsetof(struct ruby_environment, flags),
					  sizeof(struct ruby_environment));
}

/* A block is of the method that it was written in. */
static __always_inline void ruby_seek_method(struct script_walk *walk)
{
	const struct ruby_environment *environment = ruby_environment(walk);

	if (!environment || goes_in_circles(walk, ruby_walk(walk)->environment))
		end_script_walk(walk, environment ? LOST_GARBAGE : LOST_UNREADABLE);
	else if (environment->flags & RUBY_IS_OUTERMOST)
		ruby_add_frame(walk, environment->entry);
	else
		ruby_walk(walk)->environment = environment->outer & ~3ULL;
}

static __always_inline void ruby_take_frame(struct script_walk *walk)
{
	struct ruby_walk *ruby = ruby_walk(walk);
	const struct ruby_environment *environment;
	const union object_copy *frame;
	bool is_innermost = ruby->frame == ruby->innermost;
	__u32 magic;

	if (ruby->frame >= ruby->end) {
		conclude_calls(walk);
		return end_script_walk(walk, MARK_NONE);
	}
	frame = read_through(walk, &walk->frames, ruby->frame, RUBY_FRAME_ENVIRONMENT + 8);
	if (!frame)
		return end_script_walk(walk, LOST_UNREADABLE);
	ruby->frame += ruby_layout(walk)->frame_size;
	ruby->pc = word_at(frame, RUBY_FRAME_PC);
	ruby->environment = word_at(frame, RUBY_FRAME_ENVIRONMENT);
	environment = ruby_environment(walk);
	if (!environment)
		return end_script_walk(walk, LOST_UNREADABLE);
	magic = environment->flags & RUBY_MAGIC;
	ruby->is_innermost_method = is_innermost && magic == RUBY_MAGIC_METHOD;
	if (magic < RUBY_MAGIC_METHOD || !(magic & 1)) {
		if (!is_innermost)
			end_script_walk(walk, LOST_GARBAGE);
		return;
	}
	ruby->sequence = magic == RUBY_MAGIC_C ? 0 : word_at(frame, RUBY_FRAME_SEQUENCE);
	ruby->ends_call = ruby->sequence && (environment->flags & RUBY_ENDS_CALL);
	/* From 3.4 a rescue clause only gives its line to the frame that has it. */
	if (magic == RUBY_MAGIC_RESCUE && !is_before(&walk->runtime, 3, 4))
		ruby->rescuing_line = ruby->rescuing_line ?: ruby_read_sequence(walk);
	else if (magic != RUBY_MAGIC_YIELD && magic != RUBY_MAGIC_DUMMY)
		begin_stage(walk, SCRIPT_SEEKS_CODE);
}

static __always_inline void ruby_seek_context(struct script_walk *walk)
{
	__u64 state = state_to_try(walk, entry_sp(walk)), stack, size, frame;
	const struct ruby_layout *layout = ruby_layout(walk);
	__u8 machine = layout->machine_stack;
	const union object_copy *context = ruby_read(walk, state, machine + 24);
	struct ruby_walk *ruby = ruby_walk(walk);

	if (!context || word_at(context, machine) - entry_sp(walk) > word_at(context, machine + 16))
		return;
	stack = word_at(context, RUBY_CONTEXT_STACK);
	size = 8 * word_at(context, RUBY_CONTEXT_STACK_WORDS);
	frame = word_at(context, RUBY_CONTEXT_FRAME);
	if (size >> 32 || frame - stack >= size ||
	    (stack + size - frame) % (layout->frame_size ?: 1))
		return;
	*ruby = (struct ruby_walk){ frame, frame, stack + size };
	if (layout->shapes)
		ruby->shapes =
			script_word(walk, script_word(walk, word_at(context, RUBY_CONTEXT_THREAD) +
								    RUBY_THREAD_MACHINE) +
						  layout->shapes);
	take_state(walk, state);
}

static __always_inline void ruby_step(struct script_walk *walk)
{
	switch (walk->stage) {
	case SCRIPT_BEGINS:
		begin_texts(walk);
		return begin_stage(walk, SCRIPT_SEEKS_THREAD);
	case SCRIPT_SEEKS_THREAD:
		return ruby_seek_context(walk);
	case SCRIPT_TAKES_FRAMES:
		return ruby_take_frame(walk);
	case SCRIPT_SEEKS_CODE:
		return ruby_seek_method(walk);
	}
}
