/* The wait that each thread is in. triggers/waits.h says how it is timed. */
#pragma once

#include "updates.h"

/*
 * An entry for each thread, from its first wait as a target to its death. They are made under the
 * run queue's lock, hence preallocated. The key is the task's address, as exec() may change a pid.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct wait));
} waits SEC(".maps");

/* Too large for the stack. */
struct wait no_wait;

static __always_inline struct wait *find_wait(struct task_struct *task)
{
	return bpf_map_lookup_elem(&waits, &task);
}

/* Counts the wait as lost if there is no room. A census may have added the entry meanwhile. */
static __always_inline struct wait *add_wait(struct task_struct *task)
{
	struct wait *wait;

	set_entry(&waits, &task, &no_wait, BPF_NOEXIST);
	wait = find_wait(task);
	if (!wait)
		__sync_fetch_and_add(&losses.untimed, 1);
	return wait;
}

static __always_inline void forget_wait(struct task_struct *task)
{
	delete_entry(&waits, &task);
}
