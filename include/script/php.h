/*
 * Walks the frames of PHP.
 *
 *   executor's globals -> frame -> frame -> ...
 *                           |-> function -> name, class, file
 *                           '-> instruction -> line
 *
 * The frames of a fiber go on into those that have resumed it, whose native ones are elsewhere.
 */
#pragma once

#include "abi.h"
#include "script/state_search.h"
#include "script/texts.h"

/*
 * The offsets that differ between versions. The global state is the executor's globals; or in a
 * thread-safe build, their offset within what each thread has.
 */
OWN_STRUCT(php_layout, {
	__u16 current_frame;
	__u8 code_count, code, file; /* in a function */
	struct {
		__u8 frame, delegate, placeholder;
	} generator;
	__u8 is_thread_safe;
});

OWN_STRUCT(php_walk, {
	__u64 frame;		  /* the next */
	__u64 generator, running; /* that of the last placeholder, and of the last frame */
	__u64 candidate;	  /* see php_seek_delegator() */
	__u32 looks;
	bool has_left_fiber;
	bool needs_caller; /* a fiber or a generator has none while it is being switched */
});

/* Of code that is no function, the kind is that of the statement that has included it, or 0. */
#define PHP_IN_C 0x100

/* What no version has moved: */
enum {
	PHP_GLOBALS_BAILOUT = 416, /* where to jump to after a fatal error */
	PHP_THREAD_ID = 16,
	PHP_FRAME_INSTRUCTION = 0,
	PHP_FRAME_FUNCTION = 24,
	PHP_FRAME_OBJECT = 32,
	PHP_FRAME_FLAGS = 40,
	PHP_FRAME_CALLER = 48,
	PHP_FUNCTION_FLAGS = 4,
	PHP_FUNCTION_NAME = 8,
	PHP_FUNCTION_CLASS = 16,
	PHP_CLASS_NAME = 8,
	PHP_STRING_TYPE = 4,
	PHP_STRING_LENGTH = 16,
	PHP_STRING_TEXT = 24,
};

struct php_instruction {
	__u8 unused[20];
	__u32 variant, line;
	__u8 opcode;
};

#define PHP_INCLUDE	  73 /* an opcode */
#define PHP_STRING	  6
#define PHP_ENDS_CALL	  0x20000   /* of a frame */
#define PHP_OF_GENERATOR  0x1000000 /* likewise */
#define PHP_IS_TRAMPOLINE 0x40000   /* of a function: it is about to become __call() */

enum php_function_type {
	PHP_INTERNAL = 1,
	PHP_USER = 2,
	PHP_EVALUATED = 4,
};

/* Generators that delegate n deep take n * n / 2. */
#define PHP_MOST_LOOKS 2048

static __always_inline const struct php_layout *php_layout(const struct script_walk *walk)
{
	return (const void *)walk->runtime.layout;
}

static __always_inline struct php_walk *php_walk(struct script_walk *walk)
{
	return (void *)walk->own;
}

/* After begin_part(). */
SCRIPT_SUBPROGRAM int php_set_part(struct script_walk *walk, __u32 part, __u64 string)
{
	const union object_copy *copy =
		walk ? read_text_object(walk, &walk->texts, string, PHP_STRING_TEXT) : NULL;

	if (!copy || (copy->bytes[PHP_STRING_TYPE] & 15) != PHP_STRING)
		return 0;
	return set_part(walk, part, string + PHP_STRING_TEXT, word_at(copy, PHP_STRING_LENGTH),
			FORM_UTF8);
}

static __always_inline __u32 php_line(struct script_walk *walk, const union object_copy *function,
				      __u64 instruction)
{
	const struct php_layout *layout = php_layout(walk);
	const struct registers *regs = &walk->entry.regs;
	__u64 code = word_at(function, layout->code),
	      held = register_value(regs, REGISTER_LAST_SAVED);
	__u64 size = half_at(function, layout->code_count) * sizeof(struct php_instruction);

	/* The loop keeps it in a register, and stores it only if something may need it. */
	if (!walk->depth && walk->entry.interrupted && held - code < size &&
	    register_is_known(regs, REGISTER_LAST_SAVED))
		instruction = held;
	/* While an exception is thrown it is one of the executor's, which has the last before it.
	 */
	if (instruction - code >= size)
		instruction = script_word(walk, instruction - 8);
	if (instruction - code >= size || (instruction - code) % sizeof(struct php_instruction))
		return 0;
	return script_half(walk, instruction + offsetof(struct php_instruction, line));
}

/* Of a file or a string that @caller has run. */
static __always_inline __u32 php_kind_of_code(struct script_walk *walk, __u64 caller)
{
	__u64 function = caller ? script_word(walk, caller + PHP_FRAME_FUNCTION) : 0;
	struct php_instruction including;

	if (!function || (__u8)script_half(walk, function) == PHP_INTERNAL ||
	    !script_read(walk, &including, sizeof(including),
			 script_word(walk, caller + PHP_FRAME_INSTRUCTION)))
		return 0;
	return including.opcode == PHP_INCLUDE ? (__u8)including.variant : 0;
}

/* For the frame at @address, which has a function. Returns MARK_NONE, or why the walk must end. */
SCRIPT_SUBPROGRAM int php_add_frame(struct script_walk *walk, __u64 address)
{
	const union object_copy *frame, *function;
	__u64 name, class, file = 0;
	__u32 kind = PHP_IN_C, line = 0;

	frame = walk ? read_through(walk, &walk->frames, address, PHP_FRAME_CALLER + 8) : NULL;
	if (!frame)
		return LOST_UNREADABLE;
	/* That of a C function is shorter, and may end a mapping. */
	address = word_at(frame, PHP_FRAME_FUNCTION);
	function = read_through(walk, &walk->functions, address, php_layout(walk)->file + 8)
			   ?: read_through(walk, &walk->functions, address, PHP_FUNCTION_CLASS + 8);
	if (!function)
		return LOST_UNREADABLE;
	if (half_at(function, PHP_FUNCTION_FLAGS) & PHP_IS_TRAMPOLINE)
		return MARK_NONE;
	name = word_at(function, PHP_FUNCTION_NAME);
	class = name ? word_at(function, PHP_FUNCTION_CLASS) : 0;
	if (function->bytes[0] == PHP_USER || function->bytes[0] == PHP_EVALUATED) {
		file = word_at(function, php_layout(walk)->file);
		line = php_line(walk, function, word_at(frame, PHP_FRAME_INSTRUCTION));
		kind = name ? 0 : php_kind_of_code(walk, word_at(frame, PHP_FRAME_CALLER));
	} else if (function->bytes[0] != PHP_INTERNAL) {
		return LOST_GARBAGE;
	} else if (!name) {
		/* It stands for a missing constructor, or else is the bottom of a fiber. */
		if (walk->depth && !php_walk(walk)->has_left_fiber)
			conclude_calls(walk);
		php_walk(walk)->has_left_fiber |= walk->depth != 0;
		php_walk(walk)->needs_caller = true;
		return MARK_NONE;
	}
	if (begin_part(walk, PART_NAME, name))
		php_set_part(walk, PART_NAME, name);
	if (begin_part(walk, PART_FILE, file))
		php_set_part(walk, PART_FILE, file);
	if (begin_part(walk, PART_CLASS, class))
		php_set_part(walk, PART_CLASS, script_word(walk, class + PHP_CLASS_NAME));
	add_named_frame(walk, kind, line);
	/* Those that delegate to a generator share its call. */
	if (file && (half_at(frame, PHP_FRAME_FLAGS) & PHP_ENDS_CALL) && !php_walk(walk)->generator)
		end_call(walk);
	return MARK_NONE;
}

static __always_inline void php_take(struct script_walk *walk, __u64 frame)
{
	enum script_mark loss = php_add_frame(walk, frame);

	if (loss)
		end_script_walk(walk, loss);
}

/*
 * One placeholder stands for all the generators that have come to the running one by "yield from".
 * They are linked from the outermost inwards, so each is sought from there.
 */
static __always_inline void php_seek_delegator(struct script_walk *walk)
{
	const struct php_layout *layout = php_layout(walk);
	struct php_walk *php = php_walk(walk);
	__u64 candidate = php->candidate, frame;

	php->candidate = script_word(walk, candidate + layout->generator.delegate);
	if (!php->candidate || ++php->looks > PHP_MOST_LOOKS)
		return end_script_walk(walk, php->candidate ? LOST_TOO_DEEP : LOST_GARBAGE);
	/* The running one has no delegate. */
	if (php->running ? php->candidate != php->running
			 : script_word(walk, php->candidate + layout->generator.delegate) != 0)
		return;
	frame = script_word(walk, candidate + layout->generator.frame);
	php->running = candidate;
	php->candidate = php->generator;
	if (candidate == php->generator) {
		php->generator = 0;
		walk->stage = SCRIPT_TAKES_FRAMES;
	}
	php_take(walk, frame);
}

static __always_inline void php_take_frame(struct script_walk *walk)
{
	struct php_walk *php = php_walk(walk);
	const union object_copy *frame;
	__u64 address = php->frame;

	if (!address) {
		if (!php->has_left_fiber)
			conclude_calls(walk);
		return end_script_walk(walk, php->needs_caller ? LOST_UNREADABLE : MARK_NONE);
	}
	if (goes_in_circles(walk, address))
		return disown_frames(walk);
	frame = read_through(walk, &walk->frames, address, PHP_FRAME_CALLER + 8);
	if (!frame)
		return end_script_walk(walk, LOST_UNREADABLE);
	php->frame = word_at(frame, PHP_FRAME_CALLER);
	php->needs_caller = half_at(frame, PHP_FRAME_FLAGS) & PHP_OF_GENERATOR;
	if (word_at(frame, PHP_FRAME_FUNCTION))
		return php_take(walk, address);
	if (word_at(frame, PHP_FRAME_OBJECT) + php_layout(walk)->generator.placeholder != address)
		return;
	php->candidate = php->generator = word_at(frame, PHP_FRAME_OBJECT);
	php->running = 0;
	reopen_call(walk);
	walk->stage = SCRIPT_SEEKS_CODE;
}

/* In a thread-safe build, each thread has a variable that points to its globals. */
static __always_inline void php_seek_globals(struct script_walk *walk)
{
	__u64 state = 0, globals = walk->base + walk->runtime.state;

	if (php_layout(walk)->is_thread_safe) {
		state = state_to_try(walk, walk->thread_pointer - SEARCH_REACH / 2);
		if (!state ||
		    walk->thread_pointer - script_word(walk, state + PHP_THREAD_ID) > PTHREAD_REACH)
			return;
		globals = state + script_word(walk, globals);
	} else if (!walk->native.loops &&
		   !is_on_own_stack(walk, script_word(walk, globals + PHP_GLOBALS_BAILOUT))) {
		return end_script_walk(walk, MARK_NONE);
	}
	*php_walk(walk) =
		(struct php_walk){ script_word(walk, globals + php_layout(walk)->current_frame) };
	take_state(walk, state);
}

static __always_inline void php_step(struct script_walk *walk)
{
	switch (walk->stage) {
	case SCRIPT_BEGINS:
		begin_texts(walk);
		return begin_stage(walk, SCRIPT_SEEKS_THREAD);
	case SCRIPT_SEEKS_THREAD:
		return php_seek_globals(walk);
	case SCRIPT_TAKES_FRAMES:
		return php_take_frame(walk);
	case SCRIPT_SEEKS_CODE:
		return php_seek_delegator(walk);
	}
}
