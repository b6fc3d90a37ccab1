/*
 * Walks the frames of a CPython thread.
 *
 *   _PyRuntime -> interpreter -> thread state -> frame -> frame -> ...
 *                      |              |            '-> code object -> name, file, lines
 *                   the next       the next
 *
 * The thread is stopped, but anywhere: the interpreter may be half way through a call. And its
 * memory may hold anything. So each step checks what it can, and none follows more than one link.
 */
#pragma once

#include "abi.h"
#include "script/python_objects.h"

#define MAX_PYTHON_THREADS 4096

#define PYTHON_OWNED_BY_GENERATOR 1
#define PYTHON_OWNED_BY_LOOP	  3 /* or more. From 3.12 each call of it has such a frame */
#define PYTHON_REFERENCE_TAGS	  3ULL
#define PYTHON_COPY_ENTRIES	  8

/* Up to 3.10: */
#define PYTHON_OLD_CODE_FLAGS 36
#define PYTHON_IS_GENERATOR   0x2a0 /* or a coroutine, or both */

/* In 3.12, a call of the loop has its frame and its _PyCFrame within so much of each other. */
#define PYTHON_LOOP_LOCALS 4096

#define PYTHON_GIL_SIZE 216
/* musl's threads sleep on a word of their own, in a list that a condition variable points to. */
#define MUSL_NEXT_WAITER   8
#define MUSL_WAITER_SIZE   32
#define MUSL_WAITERS_ASKED 32 /* the newest come first */

static __always_inline __u64 python_outer_cframe(struct script_walk *walk)
{
	return script_word(walk, walk->python.cframe + walk->runtime.python.cframe.previous);
}

static __always_inline __u64 python_frame_of(struct script_walk *walk, __u64 cframe)
{
	return script_word(walk, cframe + walk->runtime.python.cframe.frame);
}

static __always_inline __u64 python_first_interpreter(struct script_walk *walk)
{
	return script_word(walk,
			   walk->base + walk->runtime.state + walk->runtime.python.interpreters);
}

/* Only a process's first thread sets its own thread pointer, and may have run ever since. */
static __always_inline bool python_is_only_thread(struct script_walk *walk, __u64 state)
{
	const struct python_layout *layout = &walk->runtime.python;
	__u64 interpreter;

	if (!THREAD_POINTER_MAY_LAG || walk->pid != walk->tid || !walk->native.loops ||
	    walk->python.next_thread)
		return false;
	interpreter = python_first_interpreter(walk);
	return script_word(walk, interpreter + layout->threads) == state &&
	       !script_word(walk, interpreter + layout->next_interpreter);
}

/* Whether @state is this thread's, and runs code. */
static __always_inline bool python_enter_thread(struct script_walk *walk, __u64 state)
{
	const struct python_layout *layout = &walk->runtime.python;
	struct python_walk *python = &walk->python;
	const union object_copy *thread =
		read_through(walk, &walk->frames, state, layout->thread.size);
	__u64 frame;

	if (!thread)
		return false;
	python->next_thread = word_at(thread, layout->thread.next);
	/* Unlike a tid, a pthread_t outlasts fork() and knows no namespace. */
	if (walk->thread_pointer - word_at(thread, layout->thread.id) > PTHREAD_REACH &&
	    !python_is_only_thread(walk, state))
		return false;
	frame = python->cframe = word_at(thread, layout->thread.frame);
	if (layout->cframe.previous)
		frame = python_frame_of(walk, python->cframe);
	if (!frame && !(python->may_be_entering && python_outer_cframe(walk)))
		return false;
	if (layout->thread.base_frame && frame == word_at(thread, layout->thread.base_frame))
		return false;
	python->frame = frame;
	python->interpreter = word_at(thread, layout->thread.interpreter);
	walk->search = (struct thread_search){ state, 0 };
	return true;
}

static __always_inline void python_enter_interpreter(struct script_walk *walk, __u64 interpreter)
{
	walk->python.interpreter = interpreter;
	walk->python.next_thread = script_word(walk, interpreter + walk->runtime.python.threads);
}

static __always_inline void python_begin(struct script_walk *walk)
{
	struct python_walk *python = &walk->python;

	python->frame = python->code = python->file = python->file_hash = 0;
	python->is_generator = false;
	python->may_be_entering = walk->runtime.python.cframe.previous &&
				  (script_native_place(walk, 0) & PLACE_IN_LOOP);
	python->interpreter = 0;
	python->next_thread = walk->search.state;
	begin_stage(walk, SCRIPT_SEEKS_THREAD);
}

/* After a state that was not the one: whether there are more to try. */
static __always_inline bool python_go_on_seeking(struct script_walk *walk)
{
	struct python_walk *python = &walk->python;

	if (!walk->steps++ && may_search_threads(walk))
		python_enter_interpreter(walk, python_first_interpreter(walk));
	else if (python->interpreter && !python->next_thread)
		python_enter_interpreter(
			walk, script_word(walk, python->interpreter +
							walk->runtime.python.next_interpreter));
	if (python->interpreter && walk->steps <= MAX_PYTHON_THREADS)
		return true;
	python->interpreter = 0;
	walk->search.rests += walk->steps / READS_FOR_A_REST;
	return false;
}

/* Tries the state that the thread had the last time, and then all. */
static __always_inline void python_seek_thread(struct script_walk *walk)
{
	__u64 state = walk->python.next_thread;

	walk->python.next_thread = 0;
	if ((state && python_enter_thread(walk, state)) || !python_go_on_seeking(walk))
		begin_stage(walk, walk->sleeps_on ? SCRIPT_ASKS_LOCK : SCRIPT_TAKES_FRAMES);
}

static __always_inline __u64 python_gil(struct script_walk *walk)
{
	const struct python_layout *layout = &walk->runtime.python;

	if (walk->runtime.minor <= 11)
		return walk->base + walk->runtime.state + layout->gil;
	return script_word(walk, (walk->python.interpreter ?: python_first_interpreter(walk)) +
					 layout->gil);
}

/* Marks the wait if it is on a word of the GIL, or of one of those who are listed there. */
static __always_inline void python_ask_lock(struct script_walk *walk)
{
	__u64 *next = &walk->python.next_waiter, waiter = *next;
	__u64 size = MUSL_WAITER_SIZE, link = MUSL_NEXT_WAITER;
	bool is_there;

	if (!walk->steps++) {
		waiter = python_gil(walk);
		size = PYTHON_GIL_SIZE;
		link += walk->runtime.python.gil_waiters;
	}
	/* Where musl has that link, glibc has a counter. */
	is_there = script_read(walk, next, sizeof(*next), waiter + link);
	if (is_there && walk->sleeps_on - waiter < size)
		push_script_frame(walk, MARK_GLOBAL_LOCK, 0, ANCHOR_SAME_CALL);
	else if (is_there && *next && walk->steps < MUSL_WAITERS_ASKED)
		return;
	begin_stage(walk, SCRIPT_TAKES_FRAMES);
}

/* In bytes. It is below 0 before the first instruction. */
static __always_inline __s64 python_position(struct script_walk *walk,
					     const union object_copy *frame,
					     const union object_copy *code)
{
	const struct python_layout *layout = &walk->runtime.python;
	__s64 index = (__s32)half_at(frame, layout->frame.instruction);
	__u64 copy = layout->frame.copy ? half_at(frame, layout->frame.copy) : 0;
	__u64 bytecode = walk->python.code + layout->code.size;

	if (walk->runtime.minor <= 10)
		return walk->runtime.minor == 10 ? index * PYTHON_CODE_UNIT : index;
	if (copy)
		bytecode = script_word(walk, word_at(code, layout->code.copies) +
						     PYTHON_COPY_ENTRIES + 8 * copy);
	return (__s64)(word_at(frame, layout->frame.instruction) - bytecode);
}

static __always_inline bool python_is_within(const struct script_walk *walk,
					     const union object_copy *code, __s64 position)
{
	if (position < 0 || walk->runtime.minor <= 10)
		return position >= -PYTHON_CODE_UNIT;
	return (__u64)position / PYTHON_CODE_UNIT <= word_at(code, walk->runtime.python.header);
}

/* A traceback leaves out a frame that is being set up. The interpreter's own get no further. */
static __always_inline bool python_has_started(const struct script_walk *walk,
					       const union object_copy *frame,
					       const union object_copy *code, __s64 position)
{
	const struct python_layout *layout = &walk->runtime.python;
	__s64 first = half_at(code, layout->code.first_traceable);

	return walk->runtime.minor <= 10 || position >= first * PYTHON_CODE_UNIT ||
	       frame->bytes[layout->frame.owner] == PYTHON_OWNED_BY_GENERATOR;
}

/* In 3.11 each call of the loop has a _PyCFrame. A generator that is thrown into has none. */
static __always_inline void python_leave_cframe(struct script_walk *walk)
{
	struct python_walk *python = &walk->python;
	__u64 outer = python_outer_cframe(walk);

	if (!outer || python_frame_of(walk, outer) != python->frame)
		return;
	end_group(walk, ANCHOR_AT(python->cframe));
	python->cframe = outer;
	python->may_be_entering = false;
}

/* From 3.12 each call of the loop has a frame of its own, at @address. */
static __always_inline void python_leave_call(struct script_walk *walk, __u64 address)
{
	struct python_walk *python = &walk->python;

	if (python->may_be_entering) {
		if (address - python->cframe + PYTHON_LOOP_LOCALS > 2 * PYTHON_LOOP_LOCALS)
			return disown_frames(walk);
		/* Its link may be written last. The call outside it has the same word. */
		python->frame = python_frame_of(walk, python_outer_cframe(walk));
		python->may_be_entering = false;
	}
	end_group(walk, ANCHOR_AT(address));
}

/* Sets walk->function, and has it named if it is new. False if @code is no code object. */
static __always_inline bool python_identify(struct script_walk *walk, const union object_copy *code)
{
	enum script_mark loss;

	walk->function = python_function_id(walk, code);
	if (!is_new_function(walk, walk->function))
		return true;
	loss = python_find_parts(walk, code);
	if (loss)
		walk->function = loss;
	else
		begin_naming(walk);
	return loss != LOST_GARBAGE;
}

/* Returns MARK_NONE, or why the walk must end. */
static __always_inline enum script_mark python_add_frame(struct script_walk *walk,
							 const union object_copy *frame)
{
	const struct python_layout *layout = &walk->runtime.python;
	__u64 address = word_at(frame, layout->frame.code) & ~PYTHON_REFERENCE_TAGS;
	const union object_copy *code =
		read_through(walk, &walk->functions, address, layout->code.size);
	__s64 position;

	if (!code)
		return LOST_UNREADABLE;
	if (address != walk->python.code)
		walk->function = MARK_NONE;
	walk->python.code = address;
	position = python_position(walk, frame, code);
	if (!python_is_within(walk, code, position))
		return LOST_GARBAGE;
	if (!python_has_started(walk, frame, code, position))
		return MARK_NONE;
	if (walk->depth >= walk->max_depth)
		return LOST_TOO_DEEP;
	if (!walk->function && !python_identify(walk, code))
		return LOST_GARBAGE;
	walk->python.is_generator = walk->runtime.minor <= 10 &&
				    (half_at(code, PYTHON_OLD_CODE_FLAGS) & PYTHON_IS_GENERATOR);
	add_to_group(walk, walk->function, position < 0 ? 0 : position);
	return MARK_NONE;
}

static __always_inline void python_end(struct script_walk *walk)
{
	/*
	 * Every chain ends in a call of the loop. One that does not was not this thread's. And up
	 * to 3.10, a generator that is thrown into is for a moment linked to no caller.
	 */
	if (walk->in_group || (walk->python.is_generator && walk->native.loops > walk->depth))
		disown_frames(walk);
	else
		end_script_walk(walk,
				!walk->steps && walk->native.loops ? LOST_NO_THREAD : MARK_NONE);
}

static __always_inline void python_take_frame(struct script_walk *walk)
{
	const struct python_layout *layout = &walk->runtime.python;
	__u64 address = walk->python.frame;
	__u8 minor = walk->runtime.minor;
	const union object_copy *frame;
	enum script_mark loss;

	if (!address)
		return python_end(walk);
	if (goes_in_circles(walk, address))
		return disown_frames(walk);
	frame = read_through(walk, &walk->frames, address, layout->frame.size);
	if (!frame)
		return end_script_walk(walk, LOST_UNREADABLE);
	walk->python.frame = word_at(frame, layout->frame.previous);
	if (minor >= 12 && frame->bytes[layout->frame.owner] >= PYTHON_OWNED_BY_LOOP)
		return python_leave_call(walk, address);

	loss = python_add_frame(walk, frame);
	if (loss)
		end_script_walk(walk, loss);
	else if (minor <= 10)
		end_group(walk, ANCHOR_NEXT_CALL);
	else if (minor == 11 && frame->bytes[layout->frame.is_entry])
		python_leave_cframe(walk);
}

/*
 * After the end of a walk. A call of the loop makes its _PyCFrame the thread's before it has put a
 * frame there. If the leaf is such a call, and its frames made no sense, those outside it do.
 */
static __always_inline void python_retreat(struct script_walk *walk)
{
	struct python_walk *python = &walk->python;

	if (!python->may_be_entering || !python->interpreter || !walk->loss ||
	    walk->loss == LOST_TOO_DEEP)
		return;
	python->may_be_entering = false;
	python->cframe = python_outer_cframe(walk);
	python->frame = python_frame_of(walk, python->cframe);
	if (!python->frame)
		return;
	python->code = walk->depth = walk->in_group = 0;
	begin_stage(walk, SCRIPT_TAKES_FRAMES);
}

static __always_inline void python_step(struct script_walk *walk)
{
	switch (walk->stage) {
	case SCRIPT_BEGINS:
		return python_begin(walk);
	case SCRIPT_SEEKS_THREAD:
		return python_seek_thread(walk);
	case SCRIPT_ASKS_LOCK:
		return python_ask_lock(walk);
	case SCRIPT_TAKES_FRAMES:
		python_take_frame(walk);
		if (walk->stage == SCRIPT_HAS_ENDED)
			python_retreat(walk);
	}
}
