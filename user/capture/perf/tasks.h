/*
 * Which tasks are targets, and what they are called: what bpf/tasks/ does in the kernel, from
 * perf's records in their order. A task that is older than those is looked up when it is first
 * sampled.
 */
#pragma once

#include "base/table.h"
#include "capture/settings.h"
#include "control.h"

struct perf_tasks {
	const struct target_settings *target;
	struct table processes, threads;
	u64 images;	  /* so far */
	bool has_had_gap; /* so a descendant's fork may have gone unseen */
};

/* As a record names a thread. */
struct perf_ids {
	u32 pid, tid;
};

void perf_tasks_init(struct perf_tasks *tasks, const struct target_settings *target);
void perf_tasks_deinit(struct perf_tasks *tasks);

void perf_tasks_want(struct perf_tasks *tasks, u32 id, u32 want);
/* The thread has got events of its own. False if it had them already. */
bool perf_tasks_attach(struct perf_tasks *tasks, u32 tid);

/* Each returns whether the process is a target that has begun, or ended. */
bool perf_tasks_fork(struct perf_tasks *tasks, struct perf_ids parent_ids, struct perf_ids child);
bool perf_tasks_exit(struct perf_tasks *tasks, struct perf_ids ids);
void perf_tasks_rename(struct perf_tasks *tasks, struct perf_ids ids, const char *name,
		       bool is_exec);
void perf_tasks_note_mapping(struct perf_tasks *tasks, u32 pid);
/* Whether it is a target that has begun an exec, and has mapped nothing yet. */
bool perf_tasks_is_loading(const struct perf_tasks *tasks, u32 pid);
/* Records may have been lost. */
void perf_tasks_doubt(struct perf_tasks *tasks);

enum sampled_task {
	NO_TARGET,
	TARGET,
	TARGET_IN_EXEC, /* it may still have the registers of its last program */
	TARGET_IN_EXIT,
};

/*
 * The filter. Fills in all but the cgroup. @source is the thread for which the sample's event was
 * opened, if for any: a thread may have both its own events and its parent's.
 */
enum sampled_task perf_tasks_identify(struct perf_tasks *tasks, struct perf_ids ids, u32 source,
				      bool has_stack, struct task_identity *identity);

/* Forgets those that were gone at the last call too: among @all, or those seen to exit. */
void perf_tasks_prune(struct perf_tasks *tasks, bool all);
u32 perf_tasks_count_living_threads(const struct perf_tasks *tasks);
