/*
 * Runs the script walker on the current task's memory. That comes after the native walk and not
 * within it, which has taken most of the levels of calls that the verifier allows.
 */
#pragma once

#include "counts.h"
#include "runtime/search.h"
#include "script/interleave.h"
#include "script/walk.h"

/* As in the native walk, one call does several, since a return is dear. */
#define STEPS_PER_CALL	  8
#define PLACINGS_PER_CALL 8

static __always_inline struct workspace *workspace_of(struct script_walk *walk)
{
	return container_of(walk, struct workspace, script);
}

static __always_inline bool script_read(struct script_walk *walk, void *to, __u32 size,
					__u64 address)
{
	return !bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline bool script_knows(struct script_walk *walk, __u64 function, bool learn)
{
	return check_seen(function, workspace_of(walk)->script_phase, learn);
}

/* They follow the other frames in the tail. */
static __always_inline struct script_frame *script_frame_at(struct script_walk *walk, __u32 index)
{
	struct workspace *workspace = workspace_of(walk);
	__u64 at = native_frames_size(&workspace->sample) + sizeof(struct script_frame) * index;

	opaque(at);
	if (at > MAX_FRAMES_SIZE - sizeof(struct script_frame))
		return NULL;
	return (void *)workspace->tail + at;
}

static __always_inline __u32 script_native_place(struct script_walk *walk, __u32 index)
{
	return *place_of(&workspace_of(walk)->walker, index);
}

/* Returns whether the next may follow at once. */
__noinline int take_script_step(struct workspace *workspace)
{
	if (!workspace || ++workspace->script_steps > MAX_SCRIPT_STEPS)
		return false;
	script_walk_step(&workspace->script);
	return workspace->script.stage < SCRIPT_HAS_PIECE;
}

/* Only a static function may be given the context of whichever program calls it. */
static long walk_script(__u32 index, struct sender *sender)
{
	struct script_walk *walk = &sender->workspace->script;
	__u64 size;

	for (int i = 0; i < STEPS_PER_CALL && take_script_step(sender->workspace); i++)
		continue;
	if (walk->stage == SCRIPT_HAS_ENDED || sender->workspace->script_steps > MAX_SCRIPT_STEPS)
		return 1;
	if (walk->stage != SCRIPT_HAS_PIECE)
		return 0;
	size = walk->piece.header.size;
	opaque(size);
	walk->was_sent = size <= NAME_PIECE_SIZE &&
			 send(sender->ctx, &walk->piece, sizeof(walk->piece.header) + size, false);
	return 0;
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
		if (walk->placed > 1)
			key->script = mix(key->script, frame->position);
		else
			key->script_position = frame->position;
	}
	return 0;
}

static long interleave(__u32 index, struct workspace **workspace)
{
	return place_script_frames(*workspace) ? 1 : 0;
}

__noinline int prepare_script_walk(struct workspace *workspace)
{
	const struct sample_record *sample;
	struct script_walk *walk;
	__u32 room;

	if (!workspace)
		return 0;
	sample = &workspace->sample;
	walk = &workspace->script;
	room = MAX_USER_FRAMES + ASSURED_SCRIPT_FRAMES - sample->user_frames;
	walk->seed = stir(first_hash(), sample->task.image);
	walk->thread_pointer = workspace->handover.thread_pointer;
	walk->sleeps_on = sample->key.state == THREAD_SLEEPING
				  ? register_value(&workspace->handover.start, REGISTER_ARGUMENT)
				  : 0;
	walk->max_depth = room < settings.max_depth ? room : settings.max_depth;
	walk->name_budget = settings.stack_copy_limit;
	walk->native = (struct native_stack){ sample->user_frames, workspace->walker.loops,
					      workspace->walker.end == WALK_WHOLE };
	walk->piece.header.type = RECORD_NAME_PIECE;
	walk->piece.header.epoch = sample->epoch;
	workspace->script_steps = 0;
	script_walk_begin(walk);
	return 0;
}

__noinline int finish_script_walk(struct workspace *workspace)
{
	if (!workspace)
		return 0;
	script_walk_end(&workspace->script);
	workspace->sample.script_frames = workspace->script.depth;
	workspace->sample.language = workspace->script.runtime.language;
	interleave_begin(&workspace->script);
	return 0;
}

/* Whether there may be script frames. If so, the walk knows where to look for them. */
static __noinline bool meets_runtime(const struct lease *lease, struct task_struct *task)
{
	struct workspace *workspace = lease->workspace;
	struct mapped_runtime mapped = find_runtime(workspace, task);
	const struct runtime_description *runtime =
		mapped.code ? bpf_map_lookup_elem(&runtimes, &mapped.code) : NULL;

	if (!runtime)
		return false;
	workspace->script.runtime = *runtime;
	workspace->script.base = mapped.base;
	workspace->script_phase = lease->phase.word;
	return true;
}

/* Adds the script frames. Those of a hand-over keep their anchors. */
static __noinline void walk_script_stack(void *ctx, struct workspace *workspace)
{
	struct thread *thread = tracked_thread(bpf_get_current_task_btf());
	struct script_walk *walk = &workspace->script;
	struct count_key *key = &workspace->sample.key;
	struct sender sender = { ctx, workspace };

	walk->search = thread ? thread->search : (struct thread_search){ 0 };
	prepare_script_walk(workspace);
	bpf_loop(MAX_SCRIPT_STEPS, walk_script, &sender, 0);
	finish_script_walk(workspace);
	if (thread)
		thread->search = walk->search;
	if (!walk->depth || workspace->walker.end >= WALK_NEEDS_TABLE)
		return;
	key->script = first_hash() + walk->runtime.language;
	bpf_loop(2 * MAX_USER_FRAMES / PLACINGS_PER_CALL + 1, interleave, &workspace, 0);
	key->script = finish_id(key->script);
}
