/* Other tasks, by their ids in our PID namespace. Nothing here takes a lock that they can hold. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

struct task_status {
	u32 pid, parent;
	u32 own_pid; /* in its innermost namespace */
	u32 uid;     /* the one that owns the files it creates */
	u32 threads;
	u32 switches; /* how often it has left a CPU: the low half */
	char state;   /* the letter that ps shows */
};

bool task_status_read(u32 tid, struct task_status *status);
bool task_status_parse(struct cursor text, struct task_status *status);

/* Replaces @text with /proc/TID/@name, which must be such a file. */
bool read_task_file(u32 tid, const char *name, byte_vec *text);

/* How far the monotonic clock of its time namespace is ahead. False if the task has gone. */
bool task_clock_offset(u32 tid, s64 *offset_ns);
/* The monotonic clock outside any such namespace, which is that of records and of BPF. */
u64 kernel_clock_ns(void);

/* What counts as the end of a life. The first is by far the cheapest to ask about. */
enum life {
	UNTIL_REAPED, /* and its id is free */
	UNTIL_THREAD_EXITS,
	UNTIL_PROCESS_EXITS, /* with all its threads */
};

bool task_lives(u32 id, enum life life);

/* Each appends the ids. */
void task_list_processes(u32_vec *pids);
void task_list_threads(u32 pid, u32_vec *tids);
