/* Whose a task is: the ways to group tasks, and the names of the groups. */
#pragma once

#include "model/profile.h"

enum view_root {
	ROOT_COMM,    /* comm */
	ROOT_PID,     /* comm-PID */
	ROOT_TID,     /* comm-PID/TID */
	ROOT_PROCESS, /* the name of the process */
	/* The name of the owner, then comm: */
	ROOT_CGROUP,
	ROOT_CONTAINER,
	ROOT_UNIT,
	ROOT_POD,
	ROOT_BCC, /* comm (PID); not for --by */
};

struct root_facts {
	const char *option;	     /* as --by takes it */
	const char *heading, *title; /* of a table of owners */
};

const struct root_facts *root_facts(enum view_root root);

static inline bool root_groups_processes(enum view_root root)
{
	return root >= ROOT_CGROUP && root <= ROOT_POD;
}

/*
 * A process's name or, for ROOT_TID, a thread's; a cgroup's path; a unit; a pod's NAMESPACE/NAME; a
 * container's NAMESPACE/POD/NAME, or else the start of its ID. NULL if it has none. To be freed.
 */
char *owner_name(const struct profile *profile, const struct task *task, enum view_root root);
