/*
 * The cgroup v2 hierarchy, wherever the most of it is mounted. A container with a cgroup namespace
 * of its own has only its own part, but if it sees the machine's first process, that has the rest.
 */
#pragma once

#include "base/error.h"
#include "base/interner.h"

#define ROOT_OF_INIT   "/proc/1/root"
#define ROOT_CGROUP_ID 1

#define PARTIAL_CGROUPS                                                                          \
	"only a part of the cgroups is in sight, so samples may lack their container and unit; " \
	"share the machine's PID or cgroup namespace, or mount its /sys/fs/cgroup anywhere"

struct cgroups {
	char *mount; /* NULL if there is none */
	u64 top;     /* the id of the cgroup there */
	bool has_warned;
	struct table paths;
	struct arena text;
};

void cgroups_init(struct cgroups *cgroups);
void cgroups_deinit(struct cgroups *cgroups);

static inline bool cgroups_are_whole(const struct cgroups *cgroups)
{
	return cgroups->top == ROOT_CGROUP_ID;
}

/* Once at most. */
void cgroups_warn_if_partial(struct cgroups *cgroups);

/* The path below the mount, "/" for its root, or "" if it is gone. Lasts until the next call. */
const char *cgroups_path(struct cgroups *cgroups, u64 id);

/* A cgroup, given by its folder's full path or by its path below the mount. */
struct error *cgroups_open(const struct cgroups *cgroups, const char *path, int *fd, u64 *id);

/* Every cgroup that is in sight, with its path as cgroups_path() has it. False ends the walk. */
typedef bool cgroup_visitor(void *context, u64 id, const char *path);
void cgroups_walk(const struct cgroups *cgroups, cgroup_visitor *visit, void *context);
