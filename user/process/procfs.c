#include "process/procfs.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/io.h"

#define PF_FORKNOEXEC 0x40

/* Field @number of "stat". @fields starts within the second. */
static u64 stat_field(struct cursor fields, int number, bool *failed)
{
	u64 value;

	for (int field = 2; field < number; field++)
		cursor_until(&fields, ' ');
	value = cursor_number(&fields, 10);
	*failed |= fields.failed;
	return value;
}

bool procfs_read_birth(struct inspector *inspector, u32 pid, struct task_birth *birth)
{
	u64 tick_ns = NS_PER_S / (u64)sysconf(_SC_CLK_TCK);
	AUTO_BYTES byte_vec text = { 0 };
	const u8 *name_end = NULL;
	struct cursor fields;
	bool failed = false;

	/* The name may hold anything. */
	if (inspect_file(inspector, (struct thread_id){ pid, pid }, "stat", &text) && text.len)
		name_end = memrchr(text.items, ')', text.len);
	fields = cursor_over(name_end, name_end ? text.items + text.len - name_end : 0);
	birth->parent = (u32)stat_field(fields, 4, &failed);
	birth->is_fork = stat_field(fields, 9, &failed) & PF_FORKNOEXEC;
	birth->started_ns = realtime_ns() - clock_ns(CLOCK_BOOTTIME) +
			    stat_field(fields, 22, &failed) * tick_ns;
	birth->first_stack = stat_field(fields, 28, &failed);
	return !failed;
}

u64 procfs_start_time(struct inspector *inspector, u32 pid)
{
	struct task_birth birth;

	return procfs_read_birth(inspector, pid, &birth) ? birth.started_ns : 0;
}

/* START-END rwxp OFFSET DEVICE INODE PATH */
bool procfs_parse_mapping(struct cursor line, struct mapping_report *report, char *path,
			  bool *is_executable)
{
	const char *access;
	size_t length;

	report->start = cursor_number(&line, 16);
	cursor_expect(&line, "-");
	report->end = cursor_number(&line, 16);
	access = cursor_take(&line, strlen(" rwxp "));
	if (!access)
		return false;
	*is_executable = access[3] == 'x';
	report->shared = access[4] == 's';
	report->offset = cursor_number(&line, 16);
	cursor_expect(&line, " ");
	cursor_until(&line, ' ');
	report->inode = cursor_number(&line, 10);
	cursor_skip_blanks(&line);
	length = MIN(cursor_left(&line), PATH_MAX - 1);
	path[length] = '\0';
	return cursor_copy(&line, path, length);
}

struct address_space *procfs_parse_maps(struct cursor text)
{
	struct address_space *space = address_space_create();
	char path[PATH_MAX];
	struct mapping_report report = { .path = path, .seen_ns = realtime_ns() };
	bool is_executable;

	while (cursor_left(&text))
		if (procfs_parse_mapping(cursor_until(&text, '\n'), &report, path,
					 &is_executable) &&
		    is_executable)
			address_space_map(&space, &report);
	return space;
}

struct address_space *procfs_read_maps(struct inspector *inspector, struct thread_id thread)
{
	AUTO_BYTES byte_vec text = { 0 };

	inspect_file(inspector, thread, "maps", &text);
	if (!text.len && thread.tid != thread.pid)
		inspect_file(inspector, (struct thread_id){ thread.pid, thread.pid }, "maps",
			     &text);
	return text.len ? procfs_parse_maps(cursor_over_bytes(&text)) : NULL;
}

u32 procfs_living_thread(u32 pid)
{
	u32_vec tids = { 0 };
	u32 living = 0;

	task_list_threads(pid, &tids);
	vec_for_each(tid, &tids)
		if (!living && task_lives(*tid, UNTIL_THREAD_EXITS))
			living = *tid;
	vec_deinit(&tids);
	return living ?: pid;
}

char *procfs_read_name(u32 tid)
{
	AUTO_BYTES byte_vec text = { 0 };

	if (!read_task_file(tid, "comm", &text) || !text.len)
		return must_strdup("");
	return must_asprintf("%.*s", (int)text.len - 1, (const char *)text.items);
}

static bool file_holds(struct inspector *inspector, struct thread_id thread, const char *name,
		       const char *text)
{
	AUTO_BYTES byte_vec bytes = { 0 };

	return inspect_file(inspector, thread, name, &bytes) && bytes.len &&
	       memmem(bytes.items, bytes.len, text, strlen(text));
}

bool procfs_was_started_with(struct inspector *inspector, struct thread_id thread, const char *text)
{
	return file_holds(inspector, thread, "cmdline", text) ||
	       file_holds(inspector, thread, "environ", text);
}
