/* Any JIT that lists its code in /tmp/perf-PID.map, or in a jitdump. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime perf_map_runtime;
