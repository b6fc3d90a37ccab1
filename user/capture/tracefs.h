/* Finds tracepoints in tracefs, wherever that is mounted. */
#pragma once

#include "base/error.h"

/* The id by which perf knows the tracepoint. */
struct error *tracefs_find(const char *group, const char *name, u64 *id);
