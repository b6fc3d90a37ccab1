/* After the script walk: the rest of a native walk that has paused, and the order of the two. */
#pragma once

#include "runtime/script_stack.h"
#include "script/interleave.h"

#define PLACINGS_PER_CALL 8

/* Gives the native walk the anchor of the next script frame. False if that one is of no use. */
__noinline bool offer_anchor(struct workspace *workspace)
{
	const struct script_frame *frame;
	struct walker *walker;

	if (!workspace)
		return false;
	walker = &workspace->walker;
	frame = script_frame_at(&workspace->script, walker->next_anchor);
	walker->anchor = 0;
	if (!frame || walker->next_anchor >= workspace->script.depth)
		return true;
	walker->anchor = frame->anchor;
	if (leads_to_caller(&walker->state.regs, frame->anchor))
		return true;
	walker->next_anchor++;
	return false;
}

static long walk_by_anchors(__u32 index, struct workspace **workspace)
{
	for (int i = 0; i < FRAMES_PER_CALL; i++)
		if (offer_anchor(*workspace) && walk_on(*workspace))
			return 1;
	return 0;
}

static __always_inline void resume_user_walk(struct workspace *workspace)
{
	workspace->walker.has_resumed = true;
	workspace->walker.next_anchor = 0;
	bpf_loop(2 * MAX_USER_FRAMES / FRAMES_PER_CALL, walk_by_anchors, &workspace, 0);
	end_user_walk(workspace);
}

/* Hashes the frames as they get their levels. The position of the innermost is spelt out. */
__noinline int place_script_frames(struct workspace *workspace)
{
	if (!workspace)
		return 1;
	for (int i = 0; i < PLACINGS_PER_CALL; i++) {
		struct script_walk *walk = &workspace->script;
		struct count_key *key = &workspace->sample.key;
		const struct script_frame *frame;

		if (walk->placed >= walk->depth)
			return 1;
		frame = interleave_step(walk);
		if (!frame)
			continue;
		key->script = mix(mix(key->script, frame->function), frame->level);
		if (walk->placed > 1) {
			key->script = mix(key->script, frame->position);
		} else {
			key->script_position = frame->position;
			workspace->script_leaf = frame->function;
		}
	}
	return 0;
}

static long interleave(__u32 index, struct workspace **workspace)
{
	return ends_loop(place_script_frames(*workspace));
}

__noinline int begin_placing(struct workspace *workspace)
{
	if (!workspace)
		return 0;
	workspace->script.native = native_stack_of(workspace);
	workspace->sample.key.script = first_hash() + workspace->sample.language;
	interleave_begin(&workspace->script);
	return 0;
}

/* The script frames of a hand-over keep their anchors. */
static __always_inline void join_stacks(struct workspace *workspace)
{
	if (workspace->walker.is_paused)
		resume_user_walk(workspace);
	if (!workspace->sample.script_frames || workspace->walker.end >= WALK_NEEDS_TABLE)
		return;
	begin_placing(workspace);
	bpf_loop(2 * MAX_USER_FRAMES / PLACINGS_PER_CALL + 1, interleave, &workspace, 0);
	workspace->sample.key.script = finish_id(workspace->sample.key.script);
}
