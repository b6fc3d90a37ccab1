/* Finds tracepoints in tracefs, wherever that is mounted. */
#pragma once

#include "base/error.h"

/* The folder that has a folder for each group. The caller frees it. */
struct error *tracefs_find_events(char **folder);
/* The id by which perf knows the tracepoint. */
struct error *tracefs_find(const char *group, const char *name, u64 *id);
