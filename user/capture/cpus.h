#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Replaces @cpus with the numbers of the CPUs that are online now, in order. */
struct error *read_online_cpus(u32_vec *cpus);

static inline bool contains_id(const u32_vec *ids, u32 id)
{
	vec_for_each(each, ids)
		if (*each == id)
			return true;
	return false;
}
