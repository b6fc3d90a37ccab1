/*
 * Which runtime a thread's script frames are to be had from. Its native walk has come to that,
 * unless it broke off before: in a C library without unwind information, every wait does. So a
 * process remembers its runtime, and until it knows of one, the stack is searched for a way there.
 */
#pragma once

#include "native/user_stack.h"
#include "tasks/tasks.h"

#define SEARCHED_WORDS 256
/* Neither a small number nor a pointer into the stack is worth a look-up. */
#define LOWEST_CODE 0x10000

__noinline int search_word(struct walker *walker, __u32 index)
{
	__u64 sp, word;

	if (!walker)
		return 1;
	sp = register_value(&walker->state.regs, REGISTER_SP) & ~7ULL;
	if (!walker_read(walker, sp + 8ULL * index, &word))
		return 1;
	if (word >= LOWEST_CODE && word - sp >= LOWEST_CODE)
		enter_range(walker, word);
	return walker->runtime.code != 0;
}

static long search_words(__u32 index, struct workspace **workspace)
{
	return search_word(&(*workspace)->walker, index) ? 1 : 0;
}

/* The files that it comes to go with the sample, so userspace describes those that are new. */
static __always_inline void search_stack(struct workspace *workspace)
{
	struct walker *walker = &workspace->walker;

	bpf_loop(SEARCHED_WORDS, search_words, &workspace, 0);
	workspace->sample.ranges = walker->range_count;
	/* A thread may sleep for long, and userspace can still read its frames meanwhile. */
	if (walker->met_new_code && workspace->sample.key.state == THREAD_SLEEPING) {
		walk_begin(&walker->state, &workspace->handover.start);
		walker->end = WALK_NEEDS_MAPPING;
	}
}

/* Most processes have no runtime, so each is searched only half as often as the time before. */
static __always_inline bool is_time_to_search(struct process *process)
{
	__u16 before = process->broken_walks++;

	return !(before & (before - 1));
}

static __always_inline struct mapped_runtime find_runtime(struct workspace *workspace,
							  struct task_struct *task)
{
	struct walker *walker = &workspace->walker;
	struct process *process;

	if (!walker->runtime.code && walker->end == WALK_WHOLE)
		return walker->runtime;
	process = tracked_process(task);
	if (!process)
		return walker->runtime;
	if (!walker->runtime.code && !process->runtime.code && walker->end < WALK_NEEDS_TABLE &&
	    is_time_to_search(process))
		search_stack(workspace);
	if (!walker->runtime.code)
		return process->runtime;
	if (process->runtime.code != walker->runtime.code)
		process->runtime = walker->runtime;
	return walker->runtime;
}
