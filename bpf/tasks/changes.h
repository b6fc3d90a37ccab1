/* What the stream is told of tasks. Without a stream, the verifier drops all of this. */
#pragma once

#include "tasks/tasks.h"

static __always_inline struct process_verdict judge(struct task_struct *task,
						    const struct process *process)
{
	bool passes = process->comm_matches && in_wanted_cgroup(task);

	return (struct process_verdict){ process->pid, passes ? process->want : 0 };
}

/* Those that fail --comm or --cgroup are reported too: they may have passed until now. */
static __noinline void send_change(void *ctx, struct task_struct *task,
				   const struct process *process, const char *comm,
				   struct change_record *record)
{
	record->type = RECORD_TASK_CHANGE;
	record->process = judge(task, process);
	record->tid = visible_tid(task);
	copy_comm(record->comm, comm);
	send(ctx, record, sizeof(*record), false);
}

static __always_inline void report_fork(void *ctx, struct task_struct *parent,
					struct task_struct *task)
{
	struct change_record record = { .change = CHANGE_FORK };
	struct process process;

	if (!settings.echo_counts || !find_process(task, &process))
		return;
	record.parent_pid = visible_pid(parent);
	record.parent_tid = visible_tid(parent);
	send_change(ctx, task, &process, task->comm, &record);
}

/* An exec() is reported as it renames the task, which is before it maps the program. */
static __always_inline void report_rename(void *ctx, struct task_struct *task, const char *comm)
{
	struct change_record record = { .change = CHANGE_COMM };
	struct process process;

	if (!settings.echo_counts)
		return;
	if (task == bpf_get_current_task_btf() && BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		record.change = CHANGE_EXEC;
	if (!find_process(task, &process)) {
		__u32 pid = visible_pid(task);

		if (record.change != CHANGE_EXEC || !(wants(pid) & WANT_AFTER_EXEC))
			return;
		describe_process(&process, task, pid, WANT_PROCESS);
	}
	if (task->pid == task->tgid)
		name_process(&process, comm);
	send_change(ctx, task, &process, comm, &record);
}

static __always_inline void report_exit(void *ctx, struct task_struct *task,
					const struct process *process)
{
	struct change_record record = { .change = CHANGE_EXIT };

	if (!settings.echo_counts)
		return;
	record.is_last = !task->signal->live.counter;
	record.status = task->exit_code;
	send_change(ctx, task, process, task->comm, &record);
}

SEC("?tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_move, struct cgroup *to, const char *path, struct task_struct *task)
{
	struct change_record record = { .change = CHANGE_CGROUP };
	struct process process;

	if (find_process(task, &process))
		send_change(ctx, task, &process, task->comm, &record);
	return 0;
}

SEC("?iter/task")
int list_targets(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct process_verdict verdict;
	struct process process;

	if (!task || task->pid != task->tgid || !find_process(task, &process))
		return 0;
	verdict = judge(task, &process);
	if (verdict.want)
		bpf_seq_write(ctx->meta->seq, &verdict, sizeof(verdict));
	return 0;
}
