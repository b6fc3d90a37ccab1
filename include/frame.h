/*
 * A frame of a user stack, before it has a name. It means the same in every process and at any
 * time, so it can be counted in the kernel and named later.
 */
#pragma once

#include "shared_types.h"

/* What a frame's code id and its offset are. All kinds but the first are a runtime's to name. */
enum frame_kind {
	FRAME_FILE,	 /* the id of a file's contents, and an offset in the file */
	FRAME_GENERATED, /* the id of an image, and an address in that process */
};

#define FRAME_KIND_BITS 4

struct raw_frame {
	__u64 code;
	__u64 place; /* the offset, above the kind */
};
ASSERT_SIZE(struct raw_frame, 16);

static __always_inline struct raw_frame make_frame(enum frame_kind kind, __u64 code, __u64 offset)
{
	return (struct raw_frame){ code, offset << FRAME_KIND_BITS | kind };
}

static __always_inline enum frame_kind frame_kind(struct raw_frame frame)
{
	return frame.place & ((1 << FRAME_KIND_BITS) - 1);
}

/* The top bits of an address are all alike, so the sign brings them back. */
static __always_inline __u64 frame_offset(struct raw_frame frame)
{
	return (__s64)frame.place >> FRAME_KIND_BITS;
}
