#include "base/task.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/io.h"

bool read_task_file(u32 tid, const char *name, byte_vec *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/%s", tid, name);
	return read_file_at(AT_FDCWD, path, text, MIB);
}

bool task_clock_offset(u32 tid, s64 *offset_ns)
{
	AUTO_BYTES byte_vec text = { 0 };
	char *at = NULL;
	s64 seconds;

	if (read_task_file(tid, "timens_offsets", &text))
		at = strstr((char *)text.items, "monotonic");
	if (!at)
		return false;
	seconds = strtoll(at + strlen("monotonic"), &at, 10);
	*offset_ns = seconds * (s64)NS_PER_S + strtoll(at, NULL, 10);
	return true;
}

u64 kernel_clock_ns(void)
{
	s64 offset_ns = 0;

	task_clock_offset(getpid(), &offset_ns);
	return monotonic_ns() - (u64)offset_ns;
}

static u32 last_number(struct cursor line)
{
	u64 number = 0;

	while (cursor_left(&line)) {
		cursor_skip_blanks(&line);
		number = cursor_number(&line, 10);
	}
	return (u32)number;
}

bool task_status_parse(struct cursor text, struct task_status *status)
{
	*status = (struct task_status){ 0 };
	while (cursor_left(&text)) {
		struct cursor line = cursor_until(&text, '\n');

		if (cursor_accept(&line, "State:\t"))
			status->state = (char)cursor_u8(&line);
		else if (cursor_accept(&line, "Tgid:"))
			status->own_pid = status->pid = last_number(line);
		else if (cursor_accept(&line, "NStgid:"))
			status->own_pid = last_number(line);
		else if (cursor_accept(&line, "PPid:"))
			status->parent = last_number(line);
		else if (cursor_accept(&line, "Uid:"))
			status->uid = last_number(line);
		else if (cursor_accept(&line, "Threads:"))
			status->threads = last_number(line);
		else if (cursor_accept(&line, "voluntary_ctxt_switches:") ||
			 cursor_accept(&line, "nonvoluntary_ctxt_switches:"))
			status->switches += last_number(line);
	}
	return status->pid;
}

bool task_status_read(u32 tid, struct task_status *status)
{
	AUTO_BYTES byte_vec text = { 0 };

	return read_task_file(tid, "status", &text) &&
	       task_status_parse(cursor_over_bytes(&text), status);
}

bool task_lives(u32 id, enum life life)
{
	struct task_status status;

	/* Without CAP_KILL, another user's process answers EPERM, and is there all the same. */
	if (life == UNTIL_REAPED)
		return !kill((pid_t)id, 0) || errno != ESRCH;
	if (!task_status_read(id, &status))
		return false;
	/* A leader that exits first stays as a zombie, and is counted among the threads. */
	return (status.state != 'Z' && status.state != 'X') ||
	       (life == UNTIL_PROCESS_EXITS && status.threads > 1);
}

static void list_ids(const char *path, u32_vec *ids)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;

	if (!folder)
		return;
	while ((entry = readdir(folder))) {
		u32 id = strtoul(entry->d_name, NULL, 10);

		if (id)
			vec_push(ids, id);
	}
	closedir(folder);
}

void task_list_processes(u32_vec *pids)
{
	list_ids("/proc", pids);
}

void task_list_threads(u32 pid, u32_vec *tids)
{
	AUTO_FREE char *path = must_asprintf("/proc/%u/task", pid);

	list_ids(path, tids);
}
