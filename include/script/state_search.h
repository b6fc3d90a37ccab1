/*
 * Finds a thread's state where no symbol leads to it. Some word near a known place points there:
 * a call of the loop saves one on the stack, and a thread's own variables have one. A state tells
 * which stack it runs on, so a word that only seems right does no harm.
 */
#pragma once

#include "script/window.h"

#define SEARCH_REACH  4096
#define LOWEST_OBJECT 0x10000

/* Of the innermost call of the loop or of generated code; without one, of the outermost frame. */
static __always_inline __u64 entry_sp(const struct script_walk *walk)
{
	return register_value(&walk->entry.regs, REGISTER_SP);
}

/* Only a process's first stack lies above its thread pointer. The others end below theirs. */
static __always_inline bool is_on_own_stack(struct script_walk *walk, __u64 address)
{
	__u64 sp = entry_sp(walk), leaf = sp - (__u32)(sp - script_native_place(walk, 0));

	return address >= leaf && (walk->thread_pointer < sp || address < walk->thread_pointer);
}

static __always_inline void end_without_thread(struct script_walk *walk)
{
	end_script_walk(walk, walk->native.loops ? LOST_NO_THREAD : MARK_NONE);
}

/*
 * For each step of SCRIPT_SEEKS_THREAD: the state that the thread had the last time, and then the
 * words from @start on. It is 0 if this step has none to try. After the last, the walk ends.
 */
SCRIPT_SUBPROGRAM __u64 state_to_try(struct script_walk *walk, __u64 start)
{
	const union object_copy *word;
	__u64 offset;

	if (!walk)
		return 0;
	/* At the end of a process, the last one may have been freed. */
	if (!walk->steps++)
		return surely_runs_no_script(walk) ? 0 : walk->search.state;
	offset = 8ULL * (walk->steps - 2);
	if (offset >= SEARCH_REACH ||
	    (!offset && !walk->native.loops && !may_search_threads(walk))) {
		walk->search.rests |= offset / 8 / READS_FOR_A_REST;
		end_without_thread(walk);
		return 0;
	}
	word = read_through(walk, &walk->frames, start + offset, 8);
	if (!word)
		walk->steps += rest_of_page(start + offset + 8) / 8;
	return word && word->words[0] >= LOWEST_OBJECT && word->words[0] % 8 == 0 ? word->words[0]
										  : 0;
}

static __always_inline void take_state(struct script_walk *walk, __u64 state)
{
	walk->search = (struct thread_search){ state, 0 };
	begin_stage(walk, SCRIPT_TAKES_FRAMES);
}
