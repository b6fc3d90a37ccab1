/* The cgroup v2 hierarchy, wherever it is mounted. */
#pragma once

#include "base/error.h"
#include "base/interner.h"

struct cgroups {
	char *mount; /* NULL if there is none */
	struct table paths;
	struct arena text;
};

void cgroups_init(struct cgroups *cgroups);
void cgroups_deinit(struct cgroups *cgroups);

/* The path below the mount, "/" for its root, or "" if it is gone. Lasts until the next call. */
const char *cgroups_path(struct cgroups *cgroups, u64 id);

/* The id of a cgroup, given by its folder's full path or by its path below the mount. */
struct error *cgroups_find(const struct cgroups *cgroups, const char *path, u64 *id);
