/*
 * Walks the frames of a Perl interpreter.
 *
 *   interpreter -> stack of contexts -> the one before -> ...
 *                    '-> context |-> sub -> glob -> name, package
 *                                '-> the statement that has entered it -> file, line
 *
 * A sort block, a callback or a signal handler begins a new stack. Most contexts are blocks and
 * loops, which are no frames.
 */
#pragma once

#include "script/state_search.h"
#include "script/texts.h"

/*
 * With threads, these are offsets within an interpreter, and the native stack is searched for that.
 * Without, they are variables, counted from the global state: the names of the operations.
 */
OWN_STRUCT(perl_layout, {
	__s32 stack_top, operation, statement, stack, contexts;
	__s32 catcher; /* where to jump to when it dies */
	__u8 has_threads;
});

OWN_STRUCT(perl_walk, {
	__u64 variables;
	__u64 contexts, outer_stack;
	__u64 statement;  /* at which the next frame stands */
	__u32 left;	  /* of the contexts, */
	__u32 settled;	  /* and of those up to the innermost whole frame */
	bool has_no_line; /* the statement may be another frame's */
	bool ends_call;	  /* the last frame does, unless the next is an eval around that call */
});

enum perl_kind {
	PERL_SUB,
	PERL_EVAL,
	PERL_MAIN,
};

/* What no version has moved: */
enum {
	PERL_STACK_VALUES = 0,
	PERL_STACK_CONTEXTS = 8,
	PERL_STACK_OUTER = 16,
	PERL_STACK_INNERMOST = 32,
	PERL_STACK_INNERMOST_FRAME = 40,
	PERL_CONTEXT_STATEMENT = 16,
	PERL_CONTEXT_RETURN = 48,
	PERL_CONTEXT_SUB = 72,
	PERL_CONTEXT_DEPTH = 80, /* that of its sub before the call */
	PERL_CONTEXT_SIZE = 104,
	PERL_OPERATION_TYPE = 32,
	PERL_STATEMENT_LINE = 36,
	PERL_STATEMENT_FILE = 48,
	PERL_SUB_PACKAGE = 32,
	PERL_SUB_GLOB = 56,
	PERL_SUB_FILE = 64,
	PERL_SUB_FLAGS = 92,
	PERL_SUB_DEPTH = 96,
	PERL_GLOB_NAME = 32,
	PERL_GLOB_PACKAGE = 40,
	PERL_SLOTS_SUB = 16,
	PERL_HASH_LAST_BUCKET = 24,
	PERL_HASH_NAMES = 32, /* from 5.36; before, they follow the buckets */
	PERL_NAMES_COUNT = 28,
	PERL_KEY_LENGTH = 4,
	PERL_KEY_TEXT = 8, /* a NUL and the flags follow it */
};

struct perl_value {
	__u64 body;
	__u32 references, flags;
	__u64 pointer;
};

/* In the flags of a value: */
#define PERL_TYPE	  0xff
#define PERL_GLOB	  9
#define PERL_HASH	  12
#define PERL_CODE	  13
#define PERL_IS_REFERENCE 0x800
#define PERL_HAS_NAMES	  0x2000000

/* Of a sub: */
#define PERL_IS_XS	 0x8
#define PERL_HAS_NO_GLOB 0x8000
#define PERL_IS_LEXICAL	 0x10000

/* The first byte of a context has its type, and these flags. */
enum perl_context_type {
	PERL_IN_SORT = 0,
	PERL_IN_BLOCK = 2,
	PERL_IN_SUB = 9,
	PERL_IN_EVAL = 11,
	PERL_IN_DEFER = 13,
};

#define PERL_CALLS_OFTEN 0x10 /* a sub keeps its context between calls */
#define PERL_EVALS_BLOCK 0x40
#define PERL_IS_NO_FRAME 0x80 /* "try", or the sub that a regular expression has its code in */

/* An operation has its type in so many values, and then this flag. */
#define PERL_HAS_ARGUMENTS 0x400000
#define PERL_OPERATIONS	   512
#define PERL_CALL_NAME	   0x6275737265746e65 /* "entersub" */

static __always_inline const struct perl_layout *perl_layout(const struct script_walk *walk)
{
	return (const void *)walk->runtime.layout;
}

static __always_inline struct perl_walk *perl_walk(struct script_walk *walk)
{
	return (void *)walk->own;
}

#define PERL_VARIABLE(walk, name) \
	script_word(walk, perl_walk(walk)->variables + perl_layout(walk)->name)

static __always_inline const struct perl_value *perl_read(struct script_walk *walk, __u64 value)
{
	return value ? (const void *)read_through(walk, &walk->lines, value,
						  sizeof(struct perl_value))
		     : NULL;
}

/* The first @size bytes of the body of @value, or NULL if that is not of @type. */
static __always_inline const union object_copy *perl_body(struct script_walk *walk, __u64 value,
							  __u8 type, __u64 size)
{
	const struct perl_value *head = perl_read(walk, value);

	return head && (head->flags & PERL_TYPE) == type
		       ? read_through(walk, &walk->functions, head->body, size)
		       : NULL;
}

/* After begin_part(). The first @skipped bytes of @key are left out. */
SCRIPT_SUBPROGRAM int perl_set_part(struct script_walk *walk, __u32 part, __u64 key, __u32 skipped)
{
	const union object_copy *copy =
		walk ? read_text_object(walk, &walk->texts, key, PERL_KEY_TEXT) : NULL;
	__u64 length;
	__u8 flags;

	if (!copy)
		return 0;
	length = half_at(copy, PERL_KEY_LENGTH);
	if (length < skipped || !script_read(walk, &flags, 1, key + PERL_KEY_TEXT + length + 1))
		return 0;
	return set_part(walk, part, key + PERL_KEY_TEXT + skipped, length - skipped,
			flags & 1 || part == PART_FILE ? FORM_UTF8 : FORM_LATIN1);
}

static __always_inline void perl_set_package(struct script_walk *walk, __u64 package)
{
	const struct perl_value *hash;
	__u64 names, key;

	if (!begin_part(walk, PART_CLASS, package) || !(hash = perl_read(walk, package)))
		return;
	if ((hash->flags & (PERL_TYPE | PERL_HAS_NAMES)) != (PERL_HASH | PERL_HAS_NAMES))
		return clear_part(walk, PART_CLASS);
	names = walk->runtime.minor >= 36
			? hash->body + PERL_HASH_NAMES
			: hash->pointer + 8 +
				  8 * script_word(walk, hash->body + PERL_HASH_LAST_BUCKET);
	key = script_word(walk, names);
	if (script_half(walk, names + PERL_NAMES_COUNT))
		key = script_word(walk, key);
	if (key)
		perl_set_part(walk, PART_CLASS, key, 0);
	else
		clear_part(walk, PART_CLASS);
}

/* The file is the sub's own: for a moment after a call, the statement is still its caller's. */
SCRIPT_SUBPROGRAM int perl_add_sub(struct script_walk *walk, __u64 address, __u32 line)
{
	const union object_copy *sub, *glob;
	__u64 key, package;
	bool has_glob;

	if (!walk)
		return 0;
	sub = perl_body(walk, address, PERL_CODE, PERL_SUB_DEPTH + 4);
	if (!sub) {
		end_script_walk(walk, LOST_UNREADABLE);
		return 0;
	}
	set_terminated_part(walk, PART_FILE, word_at(sub, PERL_SUB_FILE));
	key = word_at(sub, PERL_SUB_GLOB);
	package =
		half_at(sub, PERL_SUB_FLAGS) & PERL_IS_LEXICAL ? 0 : word_at(sub, PERL_SUB_PACKAGE);
	has_glob = key && !(half_at(sub, PERL_SUB_FLAGS) & PERL_HAS_NO_GLOB);
	glob = has_glob ? perl_body(walk, key, PERL_GLOB, PERL_GLOB_PACKAGE + 8) : NULL;
	if (glob) {
		key = word_at(glob, PERL_GLOB_NAME);
		package = word_at(glob, PERL_GLOB_PACKAGE);
	}
	if (has_glob && !glob)
		forget_part(walk, PART_NAME);
	else if (begin_part(walk, PART_NAME, key))
		perl_set_part(walk, PART_NAME, key, 0);
	perl_set_package(walk, package);
	return add_named_frame(walk, PERL_SUB, line);
}

/* A frame that is no sub's. Without threads, its file is the name of a glob, after "_<". */
SCRIPT_SUBPROGRAM int perl_add_code(struct script_walk *walk, __u32 kind, __u32 line)
{
	const union object_copy *glob;
	__u64 file;

	if (!walk)
		return 0;
	file = script_word(walk, perl_walk(walk)->statement + PERL_STATEMENT_FILE);
	if (perl_layout(walk)->has_threads)
		set_terminated_part(walk, PART_FILE, file);
	else if (begin_part(walk, PART_FILE, file) &&
		 (glob = perl_body(walk, file, PERL_GLOB, PERL_GLOB_NAME + 8)))
		perl_set_part(walk, PART_FILE, word_at(glob, PERL_GLOB_NAME), 2);
	clear_part(walk, PART_NAME);
	clear_part(walk, PART_CLASS);
	return add_named_frame(walk, kind, line);
}

/*
 * A context is counted before it is filled in, and after it is cleared. So the stack must know it
 * as a frame, and a sub count the call. One that is called often also needs an operation to run.
 */
static __always_inline bool perl_runs(struct script_walk *walk, const union object_copy *context,
				      __u8 type)
{
	const union object_copy *sub;

	if (type != PERL_IN_BLOCK && perl_walk(walk)->left >= perl_walk(walk)->settled)
		return false;
	if (type != PERL_IN_SUB || walk->depth)
		return true;
	sub = perl_body(walk, word_at(context, PERL_CONTEXT_SUB), PERL_CODE, PERL_SUB_DEPTH + 4);
	return sub && half_at(sub, PERL_SUB_DEPTH) > half_at(context, PERL_CONTEXT_DEPTH) &&
	       (!(context->bytes[0] & PERL_CALLS_OFTEN) || PERL_VARIABLE(walk, operation));
}

static __always_inline void perl_take_frame(struct script_walk *walk,
					    const union object_copy *context, __u8 type)
{
	struct perl_walk *perl = perl_walk(walk);
	__u64 caller = word_at(context, PERL_CONTEXT_STATEMENT);
	__u32 line =
		perl->has_no_line ? 0 : script_half(walk, perl->statement + PERL_STATEMENT_LINE);
	bool returns_to_c = !word_at(context, PERL_CONTEXT_RETURN);
	/* C code that calls a sub may put an eval around it. */
	bool wraps = type == PERL_IN_EVAL && (context->bytes[0] & PERL_EVALS_BLOCK) && returns_to_c;

	perl->has_no_line = false;
	if (!perl_runs(walk, context, type)) {
		perl->has_no_line = caller != perl->statement && perl->left >= perl->settled;
		perl->statement = caller;
		return;
	}
	if (perl->ends_call && !wraps)
		end_call(walk);
	/* A sub has yet to come to a statement of its own, unless it has called itself. */
	if (type == PERL_IN_SUB)
		perl_add_sub(walk, word_at(context, PERL_CONTEXT_SUB),
			     perl->statement == caller && !half_at(context, PERL_CONTEXT_DEPTH)
				     ? 0
				     : line);
	else
		perl_add_code(walk, type == PERL_IN_BLOCK ? PERL_MAIN : PERL_EVAL, line);
	perl->ends_call = wraps ? perl->ends_call : returns_to_c || type == PERL_IN_BLOCK;
	perl->statement = caller;
}

static __always_inline bool perl_enter_stack(struct script_walk *walk, __u64 address)
{
	const union object_copy *stack =
		read_through(walk, &walk->functions, address, PERL_STACK_INNERMOST_FRAME + 4);
	struct perl_walk *perl = perl_walk(walk);

	if (!stack)
		return false;
	perl->contexts = word_at(stack, PERL_STACK_CONTEXTS);
	perl->outer_stack = word_at(stack, PERL_STACK_OUTER);
	perl->left = half_at(stack, PERL_STACK_INNERMOST) + 1;
	perl->settled = half_at(stack, PERL_STACK_INNERMOST_FRAME) + 1;
	return true;
}

static __always_inline void perl_leave_stack(struct script_walk *walk)
{
	struct perl_walk *perl = perl_walk(walk);

	if (!perl->outer_stack) {
		if (perl->ends_call)
			end_call(walk);
		conclude_calls(walk);
		end_script_walk(walk, MARK_NONE);
	} else if (goes_in_circles(walk, perl->outer_stack)) {
		disown_frames(walk);
	} else if (!perl_enter_stack(walk, perl->outer_stack)) {
		end_script_walk(walk, LOST_UNREADABLE);
	}
}

static __always_inline void perl_take_context(struct script_walk *walk)
{
	struct perl_walk *perl = perl_walk(walk);
	const union object_copy *context;
	bool is_call;
	__u8 type;

	if (!perl->left)
		return perl_leave_stack(walk);
	context = read_through(walk, &walk->frames,
			       perl->contexts + (__u64)--perl->left * PERL_CONTEXT_SIZE,
			       PERL_CONTEXT_SIZE);
	if (!context)
		return end_script_walk(walk, LOST_UNREADABLE);
	type = context->bytes[0] & 15;
	is_call = type == PERL_IN_SUB || type == PERL_IN_EVAL;
	/* The program itself runs in the outermost block. */
	if ((is_call && !(context->bytes[0] & PERL_IS_NO_FRAME)) ||
	    (type == PERL_IN_BLOCK && !perl->left && !perl->outer_stack))
		perl_take_frame(walk, context, type);
	else if (type == PERL_IN_SORT || type == PERL_IN_DEFER || type == PERL_IN_SUB)
		perl->ends_call = true;
}

/* The sub that the value in @slot is or leads to, if it has all of these @flags; or 0. */
SCRIPT_SUBPROGRAM __u64 perl_sub_in(struct script_walk *walk, __u64 slot, __u32 flags)
{
	const struct perl_value *head;
	const union object_copy *sub;
	__u64 value;

	if (!walk)
		return 0;
	value = script_word(walk, slot);
	head = perl_read(walk, value);
	if (head && (head->flags & PERL_TYPE) == PERL_GLOB)
		value = script_word(walk, head->pointer + PERL_SLOTS_SUB);
	else if (head && (head->flags & PERL_IS_REFERENCE))
		value = head->pointer;
	sub = perl_body(walk, value, PERL_CODE, PERL_SUB_DEPTH + 4);
	return sub && (half_at(sub, PERL_SUB_FLAGS) & flags) == flags ? value : 0;
}

/*
 * A sub in C has no context. But while it is the innermost, the operation at hand is a call, and
 * the sub lies just beyond the top of the stack, from where that has taken it.
 */
static __always_inline void perl_take_xs(struct script_walk *walk)
{
	__u64 names = walk->base + walk->runtime.state, top = PERL_VARIABLE(walk, stack_top);
	__u32 kind = script_half(walk, PERL_VARIABLE(walk, operation) + PERL_OPERATION_TYPE);
	__u64 sub;

	begin_stage(walk, SCRIPT_TAKES_FRAMES);
	if (!(kind & PERL_HAS_ARGUMENTS) ||
	    script_word(walk, script_word(walk, names + 8ULL * (kind % PERL_OPERATIONS))) !=
		    PERL_CALL_NAME)
		return;
	/* The call may not have taken it yet; and before 5.40, it tells the stack only later. */
	if (((script_native_place(walk, 0) | script_native_place(walk, 1)) & PLACE_IN_LOOP) ||
	    (walk->runtime.minor < 40 && perl_sub_in(walk, top, 0)))
		return;
	sub = perl_sub_in(walk, top + 8, PERL_IS_XS);
	if (sub)
		perl_add_sub(walk, sub, 0);
}

static __always_inline void perl_seek_interpreter(struct script_walk *walk)
{
	bool has_threads = perl_layout(walk)->has_threads;
	struct perl_walk *perl = perl_walk(walk);
	__u64 stack;

	*perl = (struct perl_walk){ has_threads ? state_to_try(walk, entry_sp(walk))
						: walk->base + walk->runtime.state };
	stack = perl->variables ? PERL_VARIABLE(walk, contexts) : 0;
	if (stack && is_on_own_stack(walk, PERL_VARIABLE(walk, catcher)) &&
	    script_word(walk, stack + PERL_STACK_VALUES) == (PERL_VARIABLE(walk, stack) ?: 1) &&
	    perl_enter_stack(walk, stack)) {
		perl->statement = PERL_VARIABLE(walk, statement);
		take_state(walk, perl->variables);
		walk->stage = SCRIPT_SEEKS_CODE;
	} else if (!has_threads) {
		end_without_thread(walk);
	}
}

static __always_inline void perl_step(struct script_walk *walk)
{
	switch (walk->stage) {
	case SCRIPT_BEGINS:
		begin_texts(walk);
		return begin_stage(walk, SCRIPT_SEEKS_THREAD);
	case SCRIPT_SEEKS_THREAD:
		return perl_seek_interpreter(walk);
	case SCRIPT_SEEKS_CODE:
		return perl_take_xs(walk);
	case SCRIPT_TAKES_FRAMES:
		return perl_take_context(walk);
	}
}
