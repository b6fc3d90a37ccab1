#include "record/targets.h"

#include <stdio.h>

#include "base/text_stream.h"
#include "process/procfs.h"

/* A tree that keeps forking faster than /proc can be read is caught by the kernel from then on. */
#define MAX_SCANS  4
#define MAX_LISTED 4

static struct error *check_pid(u32 pid)
{
	struct task_status status;

	if (!task_status_read(pid, &status) || !task_lives(status.pid, UNTIL_PROCESS_EXITS))
		return error_new("no process has pid %u; ps -e lists those that run", pid);
	if (status.pid != pid)
		return error_new("%u is a thread of process %u; use -L %u or -p %u", pid,
				 status.pid, pid, status.pid);
	return NULL;
}

struct error *targets_init(struct targets *targets, const struct target_settings *settings)
{
	*targets = (struct targets){ settings, SET_OF(u32), SET_OF(u32) };
	vec_for_each(pid, &settings->pids) {
		TRY(check_pid(*pid));
		table_insert(&targets->pids, pid, NULL);
	}
	vec_for_each(tid, &settings->tids) {
		if (!task_lives(*tid, UNTIL_THREAD_EXITS))
			return error_new("no thread has tid %u; ps -eL lists those that run", *tid);
		table_insert(&targets->tids, tid, NULL);
	}
	return NULL;
}

void targets_deinit(struct targets *targets)
{
	table_deinit(&targets->pids);
	table_deinit(&targets->tids);
}

static struct error *add_process(struct capture *capture, struct processes *processes, u32 pid,
				 u32 want)
{
	processes_add(processes, pid);
	return capture_want(capture, pid, want);
}

struct child {
	u32 pid, parent;
};

/* Adds the present descendants of what is tracked. From then on the kernel follows their forks. */
static struct error *add_descendants(struct capture *capture, struct processes *processes,
				     struct table *family, bool *found)
{
	VEC(struct child) others = { 0 };
	struct error *error = NULL;
	u32_vec pids = { 0 };
	size_t before;

	task_list_processes(&pids);
	vec_for_each(pid, &pids) {
		struct task_status status;

		if (*pid != (u32)getpid() && task_status_read(*pid, &status))
			vec_push(&others, { *pid, status.parent });
	}
	do {
		before = family->len;
		vec_for_each(child, &others) {
			if (error || table_find(family, &child->pid) ||
			    !table_find(family, &child->parent))
				continue;
			table_insert(family, &child->pid, NULL);
			if (!task_lives(child->pid, UNTIL_PROCESS_EXITS))
				continue;
			error = add_process(capture, processes, child->pid, WANT_PROCESS);
			*found = true;
		}
	} while (family->len > before);
	vec_deinit(&pids);
	vec_deinit(&others);
	return error;
}

static struct error *add_families(const struct target_settings *settings, struct capture *capture,
				  struct processes *processes)
{
	struct table family = SET_OF(u32);
	struct error *error = NULL;
	bool found = true;

	vec_for_each(pid, &settings->pids)
		table_insert(&family, pid, NULL);
	for (int scan = 0; scan < MAX_SCANS && found && !error; scan++) {
		found = false;
		error = add_descendants(capture, processes, &family, &found);
	}
	table_deinit(&family);
	return error;
}

struct error *targets_register(struct targets *targets, struct capture *capture,
			       struct processes *processes, u32 command)
{
	const struct target_settings *settings = targets->settings;

	if (command)
		TRY(add_process(capture, processes, command, WANT_PROCESS | WANT_AFTER_EXEC));
	vec_for_each(pid, &settings->pids)
		TRY(add_process(capture, processes, *pid, WANT_PROCESS));
	/* The kernel remembers its verdict on a thread, so threads come before processes. */
	vec_for_each(tid, &settings->tids)
		TRY(capture_want(capture, *tid, WANT_THREAD));
	vec_for_each(tid, &settings->tids) {
		struct task_status status;

		if (task_status_read(*tid, &status))
			TRY(add_process(capture, processes, status.pid, WANT_SOME_THREADS));
	}
	table_for_each(struct process, process, &processes->by_pid)
		if (!command)
			processes_layout(processes,
					 (struct thread_id){ process->pid, process->pid });
	return settings->children ? add_families(settings, capture, processes) : NULL;
}

void targets_note_exit(struct targets *targets, const struct record *record)
{
	if (record->type == RECORD_THREAD_EXIT)
		table_remove(&targets->tids, &record->tid);
	else if (record->type == RECORD_PROCESS_EXIT)
		table_remove(&targets->pids, &record->pid);
}

static void keep_living(struct table *ids, enum life life)
{
	for (u32 i = ids->len; i-- > 0;) {
		u32 id = *(u32 *)table_at(ids, i);

		if (!task_lives(id, life))
			table_remove(ids, &id);
	}
}

void targets_sweep(struct targets *targets)
{
	keep_living(&targets->pids, UNTIL_PROCESS_EXITS);
	keep_living(&targets->tids, UNTIL_THREAD_EXITS);
}

bool targets_gone(const struct targets *targets, const struct processes *processes)
{
	const struct target_settings *settings = targets->settings;

	if (!names_tasks(settings) || settings->command || targets->pids.len || targets->tids.len)
		return false;
	if (settings->children) {
		table_for_each(struct process, process, &processes->by_pid)
			if (!process->is_bystander && task_lives(process->pid, UNTIL_PROCESS_EXITS))
				return false;
	}
	return true;
}

static void describe_ids(FILE *text, const char *before, const char *noun, const u32_vec *ids)
{
	if (!ids->len)
		return;
	fprintf(text, "%s%s%s ", before, noun, ids->len > 1 ? "s" : "");
	for (size_t i = 0; i < MIN(ids->len, MAX_LISTED); i++)
		fprintf(text, "%s%u", i ? ", " : "", ids->items[i]);
	if (ids->len > MAX_LISTED)
		fprintf(text, " and %zu more", ids->len - MAX_LISTED);
}

char *describe_targets(const struct target_settings *settings)
{
	char *description = NULL;
	size_t size;
	FILE *text = must_open_text(&description, &size);

	for (char **word = settings->command; word && *word; word++)
		fprintf(text, "%s%s", word == settings->command ? "" : " ", *word);
	describe_ids(text, "", "pid", &settings->pids);
	if (settings->children)
		fputs(" with descendants", text);
	describe_ids(text, settings->pids.len ? " and " : "", "thread", &settings->tids);
	if (!names_tasks(settings))
		fputs(settings->comm || filters_cgroups(settings) ? "processes" : "all processes",
		      text);
	if (settings->comm)
		fprintf(text, " named %s", settings->comm);
	if (settings->cgroup)
		fprintf(text, " in cgroup %s", settings->cgroup);
	if (settings->container)
		fprintf(text, " in container %s", settings->container);
	if (settings->unit)
		fprintf(text, " in unit %s", settings->unit);
	if (settings->pod)
		fprintf(text, " in pod %s", settings->pod);
	describe_ids(text, ", ", "CPU", &settings->cpus);
	fclose(text);
	return description;
}
