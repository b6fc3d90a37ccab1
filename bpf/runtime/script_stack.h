/*
 * Runs the script walker on the current task's memory. That comes after the native walk and not
 * within it, which has taken most of the levels of calls that the verifier allows.
 */
#pragma once

#include "counts.h"
#include "runtime/missed_page.h"
#include "runtime/search.h"
#include "script/walk.h"

/* As in the native walk, one call does several, since a return is dear. */
#define STEPS_PER_CALL 8

static __always_inline bool script_read(struct script_walk *walk, void *to, __u32 size,
					__u64 address)
{
	if (!bpf_probe_read_user(to, size, (void *)address))
		return true;
	if (!walk->kernel.missed)
		walk->kernel.missed = address;
	return false;
}

static __always_inline bool script_knows(struct script_walk *walk, __u64 function, bool learn)
{
	return check_seen(function, walk->kernel.phase, learn);
}

/* They follow the other frames in the tail. */
static __always_inline struct script_frame *script_frame_at(struct script_walk *walk, __u32 index)
{
	struct workspace *workspace =
		bpf_map_lookup_elem(&workspaces, &(__u32){ walk->kernel.workspace });
	__u64 at;

	if (!workspace)
		return NULL;
	at = workspace->script_at + sizeof(struct script_frame) * index;
	opaque(at);
	if (at > MAX_FRAMES_SIZE - sizeof(struct script_frame))
		return NULL;
	return (void *)workspace->tail + at;
}

static __always_inline __u32 script_native_place(struct script_walk *walk, __u32 index)
{
	return *place_of(&container_of(walk, struct workspace, script)->walker, index);
}

/* Returns whether the next may follow at once. */
static __always_inline bool take_script_step(struct workspace *workspace, enum language language)
{
	if (!workspace || ++workspace->script_steps > MAX_SCRIPT_STEPS)
		return false;
	script_walk_step(&workspace->script, language);
	return workspace->script.stage < SCRIPT_HAS_PIECE;
}

/* After some steps. Returns whether the walk is over. */
static __always_inline bool send_name_piece(struct sender *sender)
{
	struct script_walk *walk = &sender->workspace->script;
	struct outgoing_piece *piece = piece_to_send(walk);
	__u64 size;

	if (walk->stage == SCRIPT_HAS_ENDED || sender->workspace->script_steps > MAX_SCRIPT_STEPS)
		return true;
	if (!piece)
		return false;
	size = piece->header.size;
	opaque(size);
	walk->was_sent = size <= NAME_PIECE_SIZE &&
			 send(sender->ctx, piece, sizeof(piece->header) + size, false);
	return false;
}

/*
 * Defines walk_NAME(), the body of a bpf_loop(). Each language has its own, so that a program has
 * only those that it uses. Only a static function may be given the context of its program.
 */
#define DEFINE_SCRIPT_WALKER(language, name)                                                      \
	__noinline int take_##name##_step(struct workspace *workspace)                            \
	{                                                                                         \
		return take_script_step(workspace, language);                                     \
	}                                                                                         \
	static long walk_##name(__u32 index, struct sender *sender)                               \
	{                                                                                         \
		for (int i = 0; i < STEPS_PER_CALL && take_##name##_step(sender->workspace); i++) \
			continue;                                                                 \
		return ends_loop(send_name_piece(sender));                                        \
	}

FOR_EACH_LANGUAGE(DEFINE_SCRIPT_WALKER)

static __always_inline struct native_stack native_stack_of(const struct workspace *workspace)
{
	return (struct native_stack){ workspace->sample.user_frames, workspace->walker.loops,
				      workspace->walker.end == WALK_WHOLE };
}

/* How many native frames there may be in the end. */
static __always_inline __u32 most_native_frames(struct workspace *workspace)
{
	struct walk_state *state = &workspace->walker.state;

	if (!workspace->walker.is_paused)
		return workspace->sample.user_frames;
	if (state->max_depth > HALF_OF_FRAMES)
		state->max_depth = state->depth > HALF_OF_FRAMES ? state->depth : HALF_OF_FRAMES;
	return state->max_depth;
}

__noinline int prepare_script_walk(struct workspace *workspace)
{
	const struct sample_record *sample;
	struct script_walk *walk;
	__u32 native, room;

	if (!workspace)
		return 0;
	sample = &workspace->sample;
	walk = &workspace->script;
	native = most_native_frames(workspace);
	room = MAX_USER_FRAMES + ASSURED_SCRIPT_FRAMES - native;
	workspace->script_at = 8 * sample->kernel_frames + sizeof(struct raw_frame) * native;
	/* Of generated code, only a JVM's own is a way into its frames. */
	if (!walk->entry.is_found || walk->runtime.language == LANGUAGE_JAVA)
		note_way_in(&walk->entry, &workspace->walker.state, workspace->walker.is_paused);
	walk->pid = sample->task.pid;
	walk->tid = sample->task.tid;
	walk->seed = stir(first_hash(), sample->task.image);
	walk->thread_pointer = workspace->handover.thread_pointer;
	walk->sleeps_on = sample->key.state == THREAD_SLEEPING
				  ? register_value(&workspace->handover.start, REGISTER_ARGUMENT)
				  : 0;
	walk->max_depth = room < settings.max_depth ? room : settings.max_depth;
	walk->name_budget = settings.stack_copy_limit;
	walk->native = native_stack_of(workspace);
	walk->piece.header.type = RECORD_NAME_PIECE;
	walk->piece.header.epoch = sample->epoch;
	walk->kernel.missed = 0;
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
	workspace->urgent |= workspace->script.is_urgent;
	/* Where the native walk lacks only a table, userspace may yet find a way in. */
	if (workspace->script.depth || workspace->walker.end < WALK_NEEDS_TABLE ||
	    !is_compiled_language(workspace->script.runtime.language))
		workspace->sample.language = workspace->script.runtime.language;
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
	workspace->script.kernel.phase = lease->phase.word;
	workspace->script.kernel.workspace = workspace->handover.copy.workspace;
	return true;
}

#define CASE_OF_WALKER(language, name)                               \
	case language:                                               \
		bpf_loop(MAX_SCRIPT_STEPS, walk_##name, &sender, 0); \
		break;

/* Adds the script frames, with their anchors. LANGUAGE_NONE stands for any. */
static __always_inline void walk_scripts_of(void *ctx, struct workspace *workspace,
					    enum language language)
{
	struct thread *thread = tracked_thread(bpf_get_current_task_btf());
	struct script_walk *walk = &workspace->script;
	struct sender sender = { ctx, workspace };

	walk->search = thread ? thread->search : (struct thread_search){ 0 };
	prepare_script_walk(workspace);
	switch (language ?: walk->runtime.language) {
		FOR_EACH_LANGUAGE(CASE_OF_WALKER)
	}
	finish_script_walk(workspace);
	ask_for_missed_page(ctx, workspace);
	if (thread)
		thread->search = walk->search;
}

static __noinline void walk_script_stack(void *ctx, struct workspace *workspace)
{
	walk_scripts_of(ctx, workspace, LANGUAGE_NONE);
}
