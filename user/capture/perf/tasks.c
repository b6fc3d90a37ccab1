#include "capture/perf/tasks.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/io.h"
#include "base/prefix.h"
#include "base/task.h"

#define WORKER_PREFIX "kworker/"

/* What processes and threads both begin with. */
struct known_task {
	u32 id;
	u32 want; /* enum want */
	bool is_named, has_exited, was_gone;
	char comm[COMM_SIZE];
};

struct known_process {
	struct known_task task;
	u64 image;
	u32 threads; /* 0 unless we are sure to see them all begin */
	bool is_in_exec, lacks_mappings;
};

struct known_thread {
	struct known_task task;
	u32 source; /* whose events count for it; 0 for any */
};

void perf_tasks_init(struct perf_tasks *tasks, const struct target_settings *target)
{
	*tasks = (struct perf_tasks){ target, TABLE_OF(struct known_process, task.want),
				      TABLE_OF(struct known_thread, task.want) };
}

void perf_tasks_deinit(struct perf_tasks *tasks)
{
	table_deinit(&tasks->processes);
	table_deinit(&tasks->threads);
}

static void set_name(struct known_task *task, const char *name)
{
	memset(task->comm, 0, COMM_SIZE);
	memcpy(task->comm, name, strnlen(name, COMM_SIZE - 1));
	task->is_named = true;
}

/* If it has gone meanwhile, it keeps the name that it had, or else gets @fallback. */
static void look_up_name(struct known_task *task, const char *fallback)
{
	AUTO_BYTES byte_vec text = { 0 };
	char *name;

	if (task->is_named)
		return;
	if (!read_task_file(task->id, "comm", &text) || !text.len) {
		if (!*task->comm)
			set_name(task, fallback);
		task->is_named = true;
		return;
	}
	name = (char *)text.items;
	name[text.len - 1] = '\0';
	/* /proc adds what one of the kernel's workers is doing just now. */
	if (starts_with(name, WORKER_PREFIX) && strchr(name, ':'))
		name[strcspn(name, "-+")] = '\0';
	set_name(task, name);
}

static u64 new_image(struct perf_tasks *tasks)
{
	return ++tasks->images << 1 | 1;
}

static struct known_process *add_process(struct perf_tasks *tasks, u32 pid, u32 want)
{
	struct known_process *process = table_insert(&tasks->processes, &pid, NULL);

	*process = (struct known_process){ { pid, want }, new_image(tasks) };
	return process;
}

static bool follows_forks(const struct perf_tasks *tasks)
{
	return !names_tasks(tasks->target) || tasks->target->children || tasks->target->command;
}

static u32 want_of_child(const struct perf_tasks *tasks, const struct known_process *parent)
{
	return parent && follows_forks(tasks) ? parent->task.want & WANT_PROCESS : 0;
}

/* NULL for a stranger that is surely no target. */
static struct known_process *find_process(struct perf_tasks *tasks, u32 pid)
{
	struct known_process *process = table_find(&tasks->processes, &pid);
	struct task_status status;

	if (process || !pid || pid == UINT32_MAX)
		return process;
	if (!names_tasks(tasks->target))
		return add_process(tasks, pid, pid == (u32)getpid() ? 0 : WANT_PROCESS);
	if (!tasks->has_had_gap || !follows_forks(tasks))
		return NULL;
	return add_process(tasks, pid,
			   task_status_read(pid, &status)
				   ? want_of_child(tasks, find_process(tasks, status.parent))
				   : 0);
}

static struct known_thread *find_thread(struct perf_tasks *tasks, u32 tid)
{
	return table_insert(&tasks->threads, &tid, NULL);
}

void perf_tasks_want(struct perf_tasks *tasks, u32 id, u32 want)
{
	struct known_task *task = want == WANT_THREAD ? &find_thread(tasks, id)->task
						      : table_find(&tasks->processes, &id);

	task = task ?: &add_process(tasks, id, 0)->task;
	task->want |= want;
	look_up_name(task, "");
}

bool perf_tasks_attach(struct perf_tasks *tasks, u32 tid)
{
	struct known_thread *thread = find_thread(tasks, tid);
	bool is_new = thread->source != tid;

	thread->source = tid;
	return is_new;
}

/* It has its parent's name, and unless it has events of its own by now, its parent's events. */
static void add_child(struct perf_tasks *tasks, u32 parent_tid, u32 tid, const char *fallback)
{
	struct known_thread *child, parent;

	look_up_name(&find_thread(tasks, parent_tid)->task, fallback);
	parent = *find_thread(tasks, parent_tid);
	child = find_thread(tasks, tid);
	if (child->task.has_exited)
		*child = (struct known_thread){ { tid } };
	child->source = child->source ?: parent.source;
	set_name(&child->task, parent.task.comm);
}

bool perf_tasks_fork(struct perf_tasks *tasks, struct perf_ids parent_ids, struct perf_ids child)
{
	struct known_process *parent = find_process(tasks, parent_ids.pid), *process;
	u32 want = want_of_child(tasks, parent);

	if (parent && parent->task.want && (want || child.pid == parent_ids.pid)) {
		look_up_name(&parent->task, "");
		add_child(tasks, parent_ids.tid, child.tid, parent->task.comm);
	}
	if (child.pid == parent_ids.pid) {
		if (parent && parent->threads)
			parent->threads++;
		return false;
	}
	process = table_find(&tasks->processes, &child.pid);
	/* A child that the user has named is no less a target for its fork being read late. */
	if (!want && process && process->task.want && !process->task.has_exited)
		return false;
	if (!want && (names_tasks(tasks->target) || !parent)) {
		table_remove(&tasks->processes, &child.pid);
		return false;
	}
	process = add_process(tasks, child.pid, want);
	process->threads = !tasks->has_had_gap;
	if (want)
		set_name(&process->task, find_thread(tasks, child.tid)->task.comm);
	return want;
}

void perf_tasks_rename(struct perf_tasks *tasks, struct perf_ids ids, const char *name,
		       bool is_exec)
{
	struct known_process *process = find_process(tasks, ids.pid);
	struct known_thread *thread;

	if (!process || !process->task.want)
		return;
	thread = find_thread(tasks, ids.tid);
	set_name(&thread->task, name);
	if (ids.tid == ids.pid)
		set_name(&process->task, name);
	if (!is_exec)
		return;
	/* Another thread may have done this, and now has the place of the first. */
	if (thread->task.has_exited)
		thread->source = 0;
	thread->task.has_exited = process->task.has_exited = false;
	process->task.want &= ~WANT_AFTER_EXEC;
	process->image = new_image(tasks);
	process->threads = !tasks->has_had_gap;
	process->is_in_exec = process->lacks_mappings = true;
}

void perf_tasks_note_mapping(struct perf_tasks *tasks, u32 pid)
{
	struct known_process *process = table_find(&tasks->processes, &pid);

	if (process)
		process->lacks_mappings = false;
}

bool perf_tasks_is_loading(const struct perf_tasks *tasks, u32 pid)
{
	const struct known_process *process = table_find(&tasks->processes, &pid);

	return process && process->lacks_mappings;
}

/* An exit that this misses is found by the sweep of processes. */
bool perf_tasks_exit(struct perf_tasks *tasks, struct perf_ids ids)
{
	struct known_process *process = find_process(tasks, ids.pid);
	struct known_task *thread = table_find(&tasks->threads, &ids.tid);

	if (thread)
		thread->has_exited = true;
	if (!process)
		return false;
	if (process->threads)
		process->task.has_exited = !--process->threads;
	else if (ids.tid == ids.pid)
		process->task.has_exited = !task_lives(ids.pid, UNTIL_PROCESS_EXITS);
	return process->task.has_exited && process->task.want;
}

void perf_tasks_doubt(struct perf_tasks *tasks)
{
	tasks->has_had_gap = true;
	table_for_each(struct known_process, process, &tasks->processes) {
		process->task.is_named = process->lacks_mappings = false;
		process->task.want &= ~WANT_AFTER_EXEC;
		process->threads = 0;
	}
	table_for_each(struct known_thread, thread, &tasks->threads)
		thread->task.is_named = false;
}

enum sampled_task perf_tasks_identify(struct perf_tasks *tasks, struct perf_ids ids, u32 source,
				      bool has_stack, struct task_identity *identity)
{
	struct known_process *process = find_process(tasks, ids.pid);
	const char *glob = tasks->target->comm;
	struct known_thread *thread;

	if (!process || !process->task.want || (process->task.want & WANT_AFTER_EXEC))
		return NO_TARGET;
	look_up_name(&process->task, "");
	if (glob && strcmp(glob, process->task.comm) != 0 && fnmatch(glob, process->task.comm, 0))
		return NO_TARGET;
	/* A task runs on for a moment after it has given up its number. */
	thread = find_thread(tasks, ids.tid == UINT32_MAX ? ids.pid : ids.tid);
	thread->source = thread->source ?: source;
	if (thread->source != source || !((process->task.want & WANT_PROCESS) || thread->task.want))
		return NO_TARGET;
	look_up_name(&thread->task, process->task.comm);

	*identity = (struct task_identity){ ids.pid, thread->task.id, process->image };
	memcpy(identity->comm, thread->task.comm, COMM_SIZE);
	memcpy(identity->process_comm, process->task.comm, COMM_SIZE);
	process->is_in_exec &= !has_stack;
	if (thread->task.has_exited || process->task.has_exited)
		return TARGET_IN_EXIT;
	return process->is_in_exec ? TARGET_IN_EXEC : TARGET;
}

static void prune(struct table *table, bool all)
{
	for (u32 i = table->len; i-- > 0;) {
		struct known_task *task = table_at(table, i);
		u32 id = task->id;

		if (!all && !task->has_exited)
			continue;
		if (task_lives(id, UNTIL_REAPED))
			task->was_gone = false;
		else if (task->was_gone)
			table_remove(table, &id);
		else
			task->was_gone = true;
	}
}

void perf_tasks_prune(struct perf_tasks *tasks, bool all)
{
	prune(&tasks->processes, all);
	prune(&tasks->threads, all);
}

u32 perf_tasks_count_living_threads(const struct perf_tasks *tasks)
{
	u32 count = 0;

	table_for_each(struct known_thread, thread, &tasks->threads)
		count += !thread->task.has_exited;
	return count;
}
