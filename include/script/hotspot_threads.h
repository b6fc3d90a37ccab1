/*
 * A thread that calls out of Java notes its last frame. That is the way to its Java frames where
 * the native walk has broken off before them, and past the native frames between them.
 */
#pragma once

#include "script/state.h"

#define MAX_JAVA_THREADS 4096
#define THREAD_IN_JAVA	 8

/* Goes to the frame that the anchor at @address names. False if there is none. */
static __always_inline bool follow_frame_anchor(struct script_walk *walk, __u64 address)
{
	enum {
		SP,
		PC,
		FP,
		WORDS
	};
	struct hotspot_walk *java = &walk->hotspot;
	const __u64 *anchor = java->object.words;

	if (!script_read(walk, &java->object, 8 * WORDS, address) || !anchor[SP])
		return false;
	java->frame = (struct jit_frame){ anchor[PC] ?: script_word(walk, anchor[SP] - 8),
					  anchor[SP], anchor[FP] };
	java->arrival = FROM_NATIVE;
	return true;
}

static __always_inline bool owns_stack(struct script_walk *walk, __u64 thread)
{
	enum {
		TOP,
		SIZE,
		WORDS
	};
	const __u64 *stack = walk->hotspot.object.words;

	return thread &&
	       script_read(walk, &walk->hotspot.object, 8 * WORDS,
			   thread + walk->runtime.hotspot.thread.stack_base) &&
	       stack[TOP] - register_value(&walk->entry.regs, REGISTER_SP) < stack[SIZE];
}

static __always_inline void open_thread_list(struct script_walk *walk)
{
	const struct hotspot_layout *layout = &walk->runtime.hotspot;
	struct hotspot_walk *java = &walk->hotspot;
	__u64 list = script_word(walk, layout->variables.threads);

	java->next_thread = list;
	if (layout->thread.next)
		return;
	java->next_thread = script_word(walk, list + layout->thread_list.items);
	java->threads_end =
		java->next_thread + 8ULL * script_half(walk, list + layout->thread_list.length);
}

/* Up to JDK 11 they are linked, and since then in an array. 0 after the last. */
static __always_inline __u64 next_listed_thread(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;
	__u64 link = walk->runtime.hotspot.thread.next, at = java->next_thread;

	if (link) {
		java->next_thread = at ? script_word(walk, at + link) : 0;
		return at;
	}
	java->next_thread += 8;
	return at < java->threads_end ? script_word(walk, at) : 0;
}

static __always_inline void enter_java_thread(struct script_walk *walk, __u64 thread)
{
	const struct hotspot_layout *layout = &walk->runtime.hotspot;

	walk->search = (struct thread_search){ thread, 0 };
	if (follow_frame_anchor(walk, thread + layout->thread.anchor))
		begin_stage(walk, SCRIPT_TAKES_FRAMES);
	else if (script_half(walk, thread + layout->thread.state) == THREAD_IN_JAVA)
		end_script_walk(walk, LOST_NO_THREAD);
	else
		end_script_walk(walk, MARK_NONE);
}

/* Tries what the thread was the last time, and then all. The collector's threads are none. */
static __always_inline void hotspot_seek_thread(struct script_walk *walk)
{
	bool is_first = !walk->steps++;
	__u64 thread = is_first ? walk->search.state : next_listed_thread(walk);

	if (owns_stack(walk, thread))
		return enter_java_thread(walk, thread);
	if (is_first && may_search_threads(walk))
		return open_thread_list(walk);
	if (!is_first && thread && walk->steps <= MAX_JAVA_THREADS)
		return;
	walk->search.rests += walk->steps / READS_FOR_A_REST;
	end_script_walk(walk, walk->steps > MAX_JAVA_THREADS ? LOST_NO_THREAD : MARK_NONE);
}
