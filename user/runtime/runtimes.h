/* The runtimes that we know. */
#pragma once

#include "runtime/runtime.h"

/* Of the first runtime that recognises the process. The last, the perf map, takes any. */
struct instance *recognise_runtime(const struct layout *layout, const struct task_identity *task);
