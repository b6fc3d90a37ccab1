/* The native user stack of a sample. */
#pragma once

#include "workspace.h"

/* The bytes of the tail that the kernel's frames and the native user frames take. */
static __always_inline __u64 native_frames_size(const struct sample_record *sample)
{
	return 8ULL * sample->kernel_frames + sizeof(struct raw_frame) * sample->user_frames;
}

/* After the kernel's stack, which comes first in the tail. */
static __always_inline void begin_frames(struct workspace *workspace)
{
	workspace->callers_hash = first_hash();
}

static __always_inline void store_frame(struct workspace *workspace, struct raw_frame frame)
{
	__u64 at = native_frames_size(&workspace->sample);

	opaque(at);
	if (at > MAX_FRAMES_SIZE - sizeof(frame))
		return;
	*(struct raw_frame *)((char *)workspace->tail + at) = frame;
	workspace->sample.user_frames++;
}

static __always_inline void push_caller(struct workspace *workspace, struct raw_frame frame)
{
	store_frame(workspace, frame);
	workspace->callers_hash = mix(workspace->callers_hash, frame.code + frame.place);
}

/* From the leaf outwards. */
static __always_inline void push_frame(struct workspace *workspace, struct raw_frame frame)
{
	workspace->has_generated_frames |= frame_kind(frame) == FRAME_GENERATED;
	if (workspace->sample.user_frames)
		return push_caller(workspace, frame);
	store_frame(workspace, frame);
	workspace->sample.key.user_leaf = frame;
}

static __always_inline void end_frames(struct workspace *workspace, enum walk_end end)
{
	struct sample_record *sample = &workspace->sample;

	sample->key.walk_end = end;
	sample->key.user_callers = finish_id(mix(workspace->callers_hash, sample->user_frames));
}
