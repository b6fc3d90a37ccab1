#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Replaces @cpus with the numbers of the CPUs that are online now, in order. */
struct error *read_online_cpus(u32_vec *cpus);
