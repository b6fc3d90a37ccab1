/*
 * Looks into other processes: at their memory, and at what /proc says of it.
 *
 * A target can make any of that wait for ever, even beyond the reach of SIGKILL: a page may lie on
 * a dead file server, and whoever waits for it may hold the locks that /proc takes. So the looking
 * is done by a child process that holds nothing of ours. When it falls silent it is left behind,
 * and the next question gets a new one.
 *
 * These calls wait, though never for long. The thread that reads the buffers leaves them to jobs on
 * the inspector's queue, which run one after the other. With no job under way, any thread may call.
 */
#pragma once

#include <sys/types.h>

#include "base/jobs.h"
#include "base/table.h"
#include "base/vec.h"
#include "process/inspector_child.h"

/* So many questions go to the child at once. */
#define INSPECTOR_BATCH 32

/* A thread of a process. It may have exited. */
struct thread_id {
	u32 pid, tid;
};

struct memory_read {
	struct thread_id thread;
	u64 address;
	size_t size;
	byte_vec *bytes;  /* replaced with as much as could be read */
	int error_number; /* ETIMEDOUT if the target did not answer */
};

struct link_read {
	struct thread_id thread;
	const char *name;
	int *fd; /* set as by inspect_link() */
};

/* What waiting in vain has cost with one kind of inspection. */
struct stall_account {
	u64 paid_off_ns; /* when it will have been made up for */
	u32_vec stuck;	 /* children that SIGKILL has not ended */
};

struct inspector {
	struct jobs *jobs;
	int socket;
	struct table pauses; /* of those who have not answered */
	struct stall_account accounts[INSPECTION_KINDS];
	bool warned;
	u64 idle_ns; /* after which the child is dismissed; the main thread's */
	/* For any thread to read: */
	_Atomic pid_t pid; /* 0 while none runs */
	_Atomic u64 asked_ns, ended_cpu_ns, peak_rss;
};

/* The child starts when it is first needed. @wake_fd is that of jobs_create(). */
void inspector_init(struct inspector *inspector, int wake_fd);
/* Finishes the jobs first. Safe on zeroes. */
void inspector_deinit(struct inspector *inspector);

/* Ends the child. A later call starts another. */
void inspector_stop(struct inspector *inspector);
/* Has a job do so if it has been idle for a while. */
void inspector_dismiss_if_idle(struct inspector *inspector, u64 now);
/* Of all its children so far. */
u64 inspector_cpu_ns(const struct inspector *inspector);
u64 inspector_peak_rss(const struct inspector *inspector);

void inspect_memory(struct inspector *inspector, struct memory_read *reads, size_t count);
/* These fail with errno, which is ETIMEDOUT if the target did not answer. */
bool inspect_file(struct inspector *inspector, struct thread_id thread, const char *name,
		  byte_vec *text);
/* An O_PATH descriptor for what /proc/TID/@name leads to, or -1. */
int inspect_link(struct inspector *inspector, struct thread_id thread, const char *name);
void inspect_links(struct inspector *inspector, const struct link_read *reads, size_t count);
