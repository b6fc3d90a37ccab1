/*
 * What /proc says of a task. A task may be gone at any moment, so failure needs no reason.
 *
 * Its name, like its status, takes no lock that it can hold. All else does,
 * even "stat", and goes through the inspector.
 */
#pragma once

#include "base/task.h"
#include "process/address_space.h"
#include "process/inspector.h"

struct task_birth {
	u32 parent;
	bool is_fork;	 /* it has not called exec() */
	u64 started_ns;	 /* in Unix time */
	u64 first_stack; /* where exec() left that, by chance; 0 if we may not know */
};

bool procfs_read_birth(struct inspector *inspector, u32 pid, struct task_birth *birth);
/* In Unix time, or 0. */
u64 procfs_start_time(struct inspector *inspector, u32 pid);

/* The first thread of a process, or if that has exited, another. */
u32 procfs_living_thread(u32 pid);

/* The caller frees it. Empty if the task is gone. */
char *procfs_read_name(u32 tid);
/* Whether @text is in its command line or in the environment that it was given. */
bool procfs_was_started_with(struct inspector *inspector, struct thread_id thread,
			     const char *text);

/* Through the thread, or else its process's first. NULL if neither has an address space. */
struct address_space *procfs_read_maps(struct inspector *inspector, struct thread_id thread);
struct address_space *procfs_parse_maps(struct cursor text);
/* One line of that. @path has room for PATH_MAX bytes. */
bool procfs_parse_mapping(struct cursor line, struct mapping_report *report, char *path,
			  bool *is_executable);
