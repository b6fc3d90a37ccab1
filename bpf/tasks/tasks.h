/*
 * Which tasks are targets, and what they are called.
 *
 * A task enters the maps when it is forked by a tracked process or first met, so the start of a run
 * does nothing for each thread. Keys are the kernel's global pids.
 */
#pragma once

#include "runtime/mapped_runtime.h"
#include "script/thread_search.h"
#include "updates.h"

struct process {
	__u32 pid; /* first, for task_maps_prune() */
	__u8 want; /* enum want; 0 for the profiler's own helpers */
	bool comm_matches;
	/* See runtime/search.h: */
	__u16 broken_walks : 15, awaits_file : 1;
	__u64 start_time; /* tells it from an earlier owner of the pid */
	__u64 image;
	struct mapped_runtime runtime; /* that one of its stacks has led through */
	char comm[COMM_SIZE] __attribute__((aligned(8)));
};

struct thread {
	__u64 start_time;
	struct thread_search search;
	__u32 tid;
	bool wanted;
	char comm[COMM_SIZE] __attribute__((aligned(8)));
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 32768);
	__type(key, __u32);
	__type(value, struct process);
} processes SEC(".maps");

/* A thread that finds no room here is described afresh for each sample. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u32);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u32);
	__type(value, __u32);
} wanted SEC(".maps");

/* Not 0 for the CPUs that -C names. Perf events need no such filter, but tracepoints do. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} wanted_cpus SEC(".maps");

/* The ids of those that --container, --unit and --pod choose. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u64);
	__type(value, __u8);
} chosen_cgroups SEC(".maps");

#define MAX_CGROUP_DEPTH 32

/* The number of a struct pid in the profiler's namespace, or 0 if it has none there. */
__noinline __u32 number_in_namespace(__u64 pid_address)
{
	struct pid *pid = (void *)pid_address;
	void *numbers = (void *)pid + bpf_core_field_offset(struct pid, numbers);
	__u32 deepest = BPF_CORE_READ(pid, level);

	for (__u32 level = 1; level <= MAX_PID_NS_LEVEL && level <= deepest; level++) {
		struct upid *upid = numbers + (__u64)level * bpf_core_type_size(struct upid);

		if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

static __always_inline __u32 visible_tid(struct task_struct *task)
{
	if (!settings.pid_namespace)
		return task->pid;
	return number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return settings.pid_namespace ? visible_tid(task->group_leader) : task->tgid;
}

/* In the innermost of its namespaces. */
static __always_inline __u32 own_pid_of(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *upid = (void *)pid + bpf_core_field_offset(struct pid, numbers) +
			    (__u64)BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);

	return BPF_CORE_READ(upid, nr);
}

static __always_inline __u32 wants(__u32 id)
{
	__u32 *want = bpf_map_lookup_elem(&wanted, &id);

	return want ? *want : 0;
}

/* Copies a name and clears what follows it, since all its bytes are hashed. */
static __always_inline void copy_comm(char *to, const char *from)
{
	__builtin_memset(__builtin_assume_aligned(to, 4), 0, COMM_SIZE);
	bpf_probe_read_kernel_str(to, COMM_SIZE, from);
}

__noinline bool matches_comm_glob(const struct process *process)
{
	__u32 state = 1;

	if (!process)
		return false;
	for (int i = 0; i < COMM_SIZE && process->comm[i]; i++)
		state = ((state << 1) & settings.comm.accepts[(__u8)process->comm[i]]) |
			(state & settings.comm.stars);
	return state & settings.comm.matched;
}

static __always_inline void name_process(struct process *process, const char *comm)
{
	copy_comm(process->comm, comm);
	process->comm_matches = !settings.match_comm || matches_comm_glob(process);
}

static __always_inline __u64 image_of(struct task_struct *leader)
{
	return finish_id(mix(mix(leader->start_time, leader->tgid), leader->self_exec_id));
}

static __always_inline void describe_process(struct process *process, struct task_struct *leader,
					     __u32 pid, __u32 want)
{
	__builtin_memset(process, 0, sizeof(*process));
	process->start_time = leader->start_time;
	process->image = image_of(leader);
	process->pid = pid;
	process->want = want & (WANT_PROCESS | WANT_SOME_THREADS);
	name_process(process, leader->comm);
}

static __always_inline void forget_runtime(struct process *process)
{
	process->runtime.code = 0;
	process->broken_walks = 0;
}

static __always_inline struct process *tracked_process(struct task_struct *task)
{
	__u32 tgid = task->tgid;
	struct process *process = bpf_map_lookup_elem(&processes, &tgid);

	return process && process->start_time == task->group_leader->start_time ? process : NULL;
}

/* What is wanted of a process that is not tracked yet. */
static __always_inline __u32 want_of_stranger(__u32 pid)
{
	__u32 want;

	if (!pid)
		return 0;
	if (!settings.only_wanted)
		return pid == settings.own_pid ? 0 : WANT_PROCESS;
	want = wants(pid);
	return want & WANT_AFTER_EXEC ? 0 : want;
}

/* Copies out the process of @task, tracking it from now on. False if none of it is wanted. */
static __noinline bool find_process(struct task_struct *task, struct process *process)
{
	struct process *tracked = tracked_process(task);
	__u32 tgid = task->tgid, pid, want;

	if (tracked) {
		*process = *tracked;
		return process->want;
	}
	pid = visible_pid(task);
	want = want_of_stranger(pid);
	if (!(want & (WANT_PROCESS | WANT_SOME_THREADS)))
		return false;
	describe_process(process, task->group_leader, pid, want);
	/* Nothing would remove the entry of a task that is past its tracepoints. */
	if (!(task->flags & PF_EXITING))
		remember(&processes, &tgid, process);
	return true;
}

static __noinline void describe_thread(struct thread *thread, struct task_struct *task,
				       const struct process *process, const char *comm)
{
	__builtin_memset(thread, 0, sizeof(*thread));
	thread->start_time = task->start_time;
	/* A task runs on for a moment after it has given up its number. */
	thread->tid = visible_tid(task) ?: process->pid;
	thread->wanted = (process->want & WANT_PROCESS) || (wants(thread->tid) & WANT_THREAD);
	copy_comm(thread->comm, comm);
}

static __always_inline struct thread *tracked_thread(struct task_struct *task)
{
	__u32 key = task->pid;
	struct thread *thread = bpf_map_lookup_elem(&threads, &key);

	return thread && thread->start_time == task->start_time ? thread : NULL;
}

static __always_inline void find_thread(struct task_struct *task, const struct process *process,
					struct thread *thread)
{
	struct thread *tracked = tracked_thread(task);
	__u32 key = task->pid;

	if (tracked) {
		*thread = *tracked;
		return;
	}
	describe_thread(thread, task, process, task->comm);
	if (!(task->flags & PF_EXITING))
		remember(&threads, &key, thread);
}

static __always_inline bool is_wanted_cpu(__u32 cpu)
{
	__u32 *is_wanted = settings.match_cpu ? bpf_map_lookup_elem(&wanted_cpus, &cpu) : NULL;

	return !settings.match_cpu || (is_wanted && *is_wanted);
}

/* 0 in a kernel without CONFIG_CGROUPS. */
static __always_inline __u64 cgroup_of(struct task_struct *task)
{
	return bpf_core_field_exists(task->cgroups) ? task->cgroups->dfl_cgrp->kn->id : 0;
}

static __always_inline bool is_below_wanted_cgroup(struct task_struct *task)
{
	struct cgroup_subsys_state *level = &task->cgroups->dfl_cgrp->self;

	for (int i = 0; i < MAX_CGROUP_DEPTH && level; i++, level = level->parent)
		if (level->cgroup->kn->id == settings.cgroup)
			return true;
	return false;
}

static __always_inline bool in_wanted_cgroup(struct task_struct *task)
{
	if (settings.only_chosen_cgroups &&
	    !bpf_map_lookup_elem(&chosen_cgroups, &(__u64){ cgroup_of(task) }))
		return false;
	return !settings.cgroup || is_below_wanted_cgroup(task);
}

/* The filter. If @task is a target, says who it is. */
static __noinline bool identify_target(struct task_struct *task, struct task_identity *identity)
{
	struct process process;
	struct thread thread;

	if (!in_wanted_cgroup(task))
		return false;
	if (!find_process(task, &process) || !process.comm_matches)
		return false;
	find_thread(task, &process, &thread);
	if (!thread.wanted)
		return false;

	identity->pid = process.pid;
	identity->tid = thread.tid;
	identity->image = process.image;
	identity->cgroup = cgroup_of(task);
	__builtin_memcpy(identity->comm, thread.comm, COMM_SIZE);
	__builtin_memcpy(identity->process_comm, process.comm, COMM_SIZE);
	return true;
}

/* Each CPU has an idle task, all with pid 0 and in no namespace but the initial one. */
static __always_inline bool identify_idle(struct task_struct *task, bool in_interrupt,
					  struct task_identity *identity)
{
	if (settings.only_wanted || settings.match_comm || settings.cgroup ||
	    settings.only_chosen_cgroups)
		return false;
	if (!settings.include_idle && (!in_interrupt || settings.pid_namespace))
		return false;
	__builtin_memset(identity, 0, sizeof(*identity));
	copy_comm(identity->comm, task->comm);
	__builtin_memcpy(identity->process_comm, "swapper", sizeof("swapper"));
	return true;
}
