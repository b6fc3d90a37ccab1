/*
 * Which runtime a thread's script frames are to be had from. Its native walk has come to that,
 * unless it broke off before: in a C library without unwind information, every wait does. So a
 * process remembers its runtime, and until it knows of one, stacks are searched for a way there.
 */
#pragma once

#include "native/user_stack.h"
#include "tasks/tasks.h"

/* From where the walk broke off, and as many from the top of the process's first stack. */
#define SEARCHED_WORDS 256ULL
/* Neither a small number nor a pointer into the stack is worth a look-up. */
#define LOWEST_CODE 0x10000
/* A file that never becomes known must not have every walk searched. */
#define PATIENT_SEARCHES 256

static __always_inline __u64 searched_address(struct walker *walker, __u64 index)
{
	struct mm_struct *mm = (void *)walker->mm;

	if (index < SEARCHED_WORDS)
		return (register_value(&walker->state.regs, REGISTER_SP) & ~7ULL) + 8 * index;
	return BPF_CORE_READ(mm, start_stack) - 8 * (index - SEARCHED_WORDS);
}

__noinline int search_word(struct walker *walker, __u32 index)
{
	__u64 address, word;

	if (!walker)
		return 1;
	address = searched_address(walker, index);
	if (!walker_read(walker, address, &word))
		return 0;
	word = code_address(&walker->state.regs, word);
	if (word >= LOWEST_CODE && word - address + LOWEST_CODE >= 2 * LOWEST_CODE &&
	    find_code_range(walker->mm, word, &walker->search, &walker->range) == MAPPING_FOUND)
		enter_range(walker, word);
	return walker->runtime.code != 0;
}

static long search_words(__u32 index, struct workspace **workspace)
{
	return ends_loop(search_word(&(*workspace)->walker, index));
}

/* Userspace then counts the script frames as lost, or reads them if the thread still sleeps. */
__noinline int leave_to_userspace(struct workspace *workspace)
{
	if (!workspace)
		return 0;
	walk_begin(&workspace->walker.state, &workspace->handover.start);
	workspace->walker.end = WALK_NEEDS_MAPPING;
	workspace->walker.is_paused = false;
	return 0;
}

/* The files that it comes to go with the sample, so userspace describes those that are new. */
static __always_inline void search_stacks(struct workspace *workspace, struct process *process)
{
	struct walker *walker = &workspace->walker;

	walker->met_new_code = false;
	bpf_loop(2 * SEARCHED_WORDS, search_words, &workspace, 0);
	workspace->sample.ranges = walker->range_count;
	process->awaits_file = walker->met_new_code;
	if (walker->met_new_code && !walker->runtime.code && walker->end < WALK_NEEDS_TABLE)
		leave_to_userspace(workspace);
}

/* Most processes have no runtime, so each is searched only half as often as the time before. */
static __always_inline bool is_time_to_search(struct process *process)
{
	__u32 before = process->broken_walks++;

	return !(before & (before - 1)) || (process->awaits_file && before < PATIENT_SEARCHES);
}

/* No native walk says that its file is in use, so this must. That may have been let go already. */
static __noinline bool keep_runtime(__u64 code)
{
	struct known_file *file = bpf_map_lookup_elem(&files, &code);

	if (file && !file->used)
		file->used = true;
	return file || bpf_map_lookup_elem(&runtimes, &code);
}

/* Once userspace has seen this sample. A JIT's code may stop every walk, whatever that does. */
static __always_inline bool may_yet_go_on(const struct walker *walker)
{
	return walker->end >= WALK_NEEDS_TABLE && walker->end != WALK_NEEDS_RECOVERY;
}

static __always_inline bool may_run_scripts(const struct walker *walker)
{
	return settings.script_stacks &&
	       (walker->runtime.code || walker->end != WALK_WHOLE || walker->met_new_image);
}

static __always_inline struct mapped_runtime find_runtime(struct workspace *workspace,
							  struct task_struct *task)
{
	struct walker *walker = &workspace->walker;
	struct process *process;

	/* It may be a JVM, of which userspace knows nothing yet. */
	if (!walker->runtime.code && walker->met_new_image && walker->end < WALK_NEEDS_TABLE)
		leave_to_userspace(workspace);
	process = tracked_process(task);
	if (!process)
		return walker->runtime;
	if (!walker->runtime.code) {
		if (process->runtime.code && !keep_runtime(process->runtime.code))
			forget_runtime(process);
		if (process->runtime.code || may_yet_go_on(walker) || !is_time_to_search(process))
			return process->runtime;
		search_stacks(workspace, process);
	}
	if (process->runtime.code != walker->runtime.code)
		process->runtime = walker->runtime;
	return walker->runtime;
}
