/* The tasks that the user named: tells the kernel of them, and knows when they are all gone. */
#pragma once

#include "capture/capture.h"
#include "model/selection.h"
#include "process/processes.h"

struct targets {
	const struct target_settings *settings;
	struct table pids, tids; /* sets of those named that still run */
};

/* Fails if one does not exist. Needs no privileges, so it can come before anything is loaded. */
struct error *targets_init(struct targets *targets, const struct target_settings *settings);
void targets_deinit(struct targets *targets);

/* @command is the pid of the held command, or 0. */
struct error *targets_register(struct targets *targets, struct capture *capture,
			       struct processes *processes, u32 command);

/* Of any record. */
void targets_note_exit(struct targets *targets, const struct record *record);
/* Looks for exits that no record told us of. */
void targets_sweep(struct targets *targets);
/* Never true for a command, whose end its parent learns, nor for the whole machine. */
bool targets_gone(const struct targets *targets, const struct processes *processes);

/* "pid 4242 with descendants". The caller frees it. */
char *describe_targets(const struct target_settings *settings);

/* The same choice among a profile's tasks. It points into @settings. */
static inline struct selection selection_of(const struct target_settings *settings)
{
	return (struct selection){ settings->pids,   settings->tids,	  settings->comm,
				   settings->cgroup, settings->container, settings->unit,
				   settings->pod };
}
