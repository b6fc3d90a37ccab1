/* The tracepoints that keep the task maps true, and tell userspace of forks and exits. */
#pragma once

#include "native/rules.h"
#include "tasks/changes.h"
#include "tasks/open_waits.h"

/* Clears bits in the `wanted` map. An exit must, or they would pass to the next owner of the id. */
static __always_inline bool stop_wanting(__u32 id, __u32 bits)
{
	__u32 *want = settings.only_wanted ? bpf_map_lookup_elem(&wanted, &id) : NULL;

	if (!want || !(*want & bits))
		return false;
	*want &= ~bits;
	return true;
}

static __always_inline void follow_fork(void *ctx, struct task_struct *parent_task,
					struct task_struct *task)
{
	struct task_record record = { .type = RECORD_FORK };
	__u32 tgid = task->tgid, want = WANT_PROCESS;
	struct mapped_runtime inherited = { 0, 0 };
	struct process process;
	bool has_jit = false;

	if (task->pid != task->tgid || (settings.only_wanted && !settings.follow_forks))
		return;
	if (find_process(parent_task, &process)) {
		if (!(process.want & WANT_PROCESS))
			return;
		record.parent = process.pid;
		inherited = process.runtime;
		/* Userspace then looks how long the parent's perf map is, before that grows. */
		has_jit = bpf_map_lookup_elem(&files, &process.image);
	} else if (!settings.only_wanted && visible_pid(parent_task) == settings.own_pid) {
		want = 0;
	} else {
		return;
	}

	record.pid = record.tid = visible_pid(task);
	record.own_pid = own_pid_of(task);
	record.parents_own_pid = own_pid_of(parent_task);
	describe_process(&process, task, record.pid, want);
	process.runtime = inherited;
	if (!set_entry(&processes, &tgid, &process, BPF_ANY) && settings.only_wanted)
		__sync_fetch_and_add(&losses.untracked, 1);
	else if (want)
		send(ctx, &record, sizeof(record), has_jit);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent_task, struct task_struct *task)
{
	follow_fork(ctx, parent_task, task);
	report_fork(ctx, parent_task, task);
	return 0;
}

/* This fires before the kernel has copied @comm into the task. exec() comes through here too. */
SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *comm)
{
	struct process process, *tracked;
	__u32 key = task->pid;
	struct thread thread;

	report_rename(ctx, task, comm);
	if (!find_process(task, &process))
		return 0;
	describe_thread(&thread, task, &process, comm);
	/* Even replacing an entry takes memory. Without any, the old name must still go. */
	if ((task->flags & PF_EXITING) || !set_entry(&threads, &key, &thread, BPF_ANY))
		delete_entry(&threads, &key);
	tracked = tracked_process(task);
	if (tracked && task->pid == task->tgid)
		name_process(tracked, comm);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_pid)
{
	struct process *process = tracked_process(task);

	if (process) {
		process->image = image_of(task);
		forget_runtime(process);
	} else if (settings.only_wanted) {
		stop_wanting(visible_pid(task), WANT_AFTER_EXEC);
	}
	/* A thread that calls exec() takes over the leader's pid. */
	if (old_pid != task->pid)
		delete_entry(&threads, &(__u32){ old_pid });
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	struct task_record record = { .type = RECORD_THREAD_EXIT };
	struct process process;

	delete_entry(&threads, &(__u32){ task->pid });
	if (!find_process(task, &process))
		return 0;
	report_exit(ctx, task, &process);
	record.pid = process.pid;
	record.tid = visible_tid(task);
	if (stop_wanting(record.tid, WANT_THREAD))
		send(ctx, &record, sizeof(record), true);
	if (task->signal->live.counter)
		return 0;

	/* The entry stays until on_free(): tearing down an address space is the target's work. */
	record.type = RECORD_PROCESS_EXIT;
	send(ctx, &record, sizeof(record), stop_wanting(record.pid, ~WANT_THREAD));
	return 0;
}

SEC("tp_btf/sched_process_free")
int BPF_PROG(on_free, struct task_struct *task)
{
	__u32 tgid = task->tgid;
	struct process *process;

	/* In case its last switch was not reported, or a census met it as it died. */
	if (settings.times_waits)
		forget_wait(task);
	if (task->pid != task->tgid)
		return 0;
	process = bpf_map_lookup_elem(&processes, &tgid);
	if (process && process->start_time == task->start_time)
		delete_entry(&processes, &tgid);
	return 0;
}

/* Only userspace can tell whose it is, and it has until a task moves in. */
SEC("?tp_btf/cgroup_mkdir")
int on_new_cgroup(void *ctx)
{
	send(ctx, &(struct task_record){ RECORD_NEW_CGROUP }, sizeof(struct task_record), true);
	return 0;
}
