/* The start of an object in the process. No offset of 8 bits leads out of it. */
#pragma once

#include "shared_types.h"

union object_copy {
	__u64 words[32];
	__u32 halves[64];
	__u16 shorts[128];
	__u8 bytes[256];
};

static __always_inline __u64 word_at(const union object_copy *copy, __u8 offset)
{
	return copy->words[offset / 8];
}

static __always_inline __u32 half_at(const union object_copy *copy, __u8 offset)
{
	return copy->halves[offset / 4];
}

static __always_inline __u16 short_at(const union object_copy *copy, __u8 offset)
{
	return copy->shorts[offset / 2];
}
