/* Chooses tasks by their labels. */
#pragma once

#include "model/profile.h"

/* A task must pass every part that is set; the pids and the tids together are one. It owns nothing.
 */
struct selection {
	u32_vec pids, tids;
	const char *comm;      /* a glob for the name of the process */
	const char *cgroup;    /* its path, or that of one above it */
	const char *container; /* the start of its ID, or its name */
	const char *unit;      /* with or without ".service" */
	const char *pod;       /* a glob for NAMESPACE/NAME, or for the name */
};

bool selection_is_set(const struct selection *selection);
bool selection_has(const struct selection *selection, const struct profile *profile,
		   const struct task *task);

/* These are for the caller to free. */

/* "pid 4242, unit nginx" */
char *selection_describe(const struct selection *selection);
/* For when it has none of a profile's tasks: "no unit is 'ngnix'; there are nginx.service, ...". */
char *selection_explain_miss(const struct selection *selection, const struct profile *profile);
