/* Which package has a file's debug information, as far as dpkg's lists tell. */
#pragma once

#include "base/compiler.h"

struct package_query {
	const char *path;
	char package[128]; /* the answer; it stays empty if no package owns the path */
};

/* Paths and lists are those of the root @root_fd, which may be a container's. */
void find_debug_packages(int root_fd, struct package_query *queries, size_t count);
