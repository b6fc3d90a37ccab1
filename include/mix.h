/* The one step of every hash that makes an id. */
#pragma once

#include "shared_types.h"

/* Folds one more word into a hash. */
static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 29);
}
