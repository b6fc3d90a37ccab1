/* Runs the walker on the current task's live stack. */
#pragma once

#include "arch.h"
#include "native/hooks.h"

/* A stack grows this far at most by default; one further away is not the main thread's. */
#define MAIN_STACK_REACH (8UL << 20)
#define FRAMES_PER_CALL	 16

/*
 * Most frames lie in the file of their callee, and have a usual rule that is in the cache. For one
 * of those, this is walk_step() without all that cannot happen. False for any other.
 */
static __always_inline bool take_usual_frame(struct workspace *workspace)
{
	struct walker *walker = &workspace->walker;
	struct walk_state *state = &walker->state;
	__u64 address = register_value(&state->regs, REGISTER_IP) - 1;
	__u64 offset = offset_of_code(walker, address), tag = rule_tag(walker, offset);
	const struct cached_rule *cached = cache_entry(walker, tag);
	struct unwind_rule rule = cached->rule;
	__u32 place = native_place(register_value(&state->regs, REGISTER_SP), false);

	if (cached->tag != tag || !covers(&walker->range, address) ||
	    runs_scripts(walker, offset) || state->depth >= state->max_depth ||
	    !take_usual_step(state, rule, piece_of(walker)))
		return false;
	push_caller(workspace, make_frame(FRAME_FILE, walker->range.code, offset));
	*place_of(walker, state->depth++) = place;
	return true;
}

/* The verifier checks this only once, whichever way the step before it took. */
__noinline int take_usual_frames(struct workspace *workspace)
{
#pragma GCC unroll 1
	for (int i = 0; workspace && i < FRAMES_PER_CALL && take_usual_frame(workspace); i++)
		continue;
	return 0;
}

/* Takes one frame of any kind, and the usual ones after it. The verifier checks this only once. */
__noinline int walk_on(struct workspace *workspace)
{
	const struct walk_state *state;

	if (!workspace)
		return 1;
	state = &workspace->walker.state;
	workspace->walker.end = walk_step(&workspace->walker);
	if (workspace->walker.end != WALK_GOES_ON)
		return 1;
	if (state->in_file && !state->interrupted && !state->guessed && !state->is_unproven &&
	    !is_32bit_task(&state->regs) &&
	    covers(&workspace->walker.range, address_in_function(state)))
		take_usual_frames(workspace);
	return 0;
}

/* A return is dear where the kernel guards against speculation, so one call takes many frames. */
static long walk_frames(__u32 index, struct workspace **workspace)
{
	for (int i = 0; i < FRAMES_PER_CALL; i++)
		if (walk_on(*workspace))
			return 1;
	return 0;
}

/* exec() has replaced the address space but not yet the registers while end_code is 0. */
static __always_inline bool has_user_stack(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_EXITING)) && task->mm && task->mm->end_code;
}

/* Between that and its last step, they still point to code that has gone. */
static __always_inline bool has_old_registers(struct walker *walker, struct task_struct *task,
					      const struct registers *regs)
{
	return BPF_CORE_READ_BITFIELD(task, in_execve) &&
	       !find_mapping_end(walker->mm, register_value(regs, REGISTER_IP), &walker->search);
}

/* Puts the walker in the first frame. False if the task has no user stack. */
static __always_inline bool find_start_of_walk(struct workspace *workspace,
					       struct task_struct *task)
{
	struct registers *start = &workspace->handover.start;
	struct walker *walker = &workspace->walker;
	__u64 main_stack;

	if (!settings.user_stacks || !has_user_stack(task) || !read_user_registers(task, start))
		return false;
	walker->mm = (__u64)task->mm;
	barrier(); /* What comes back from a map is a number, and the verifier allows arithmetic. */
	if (has_old_registers(walker, task, start))
		return false;
	main_stack = task->mm->start_stack;
	workspace->handover.thread_pointer = thread_pointer_of(task);
	workspace->handover.switches = task->nvcsw + task->nivcsw;
	walk_begin(&walker->state, start);
	walker->state.main_stack =
		main_stack - register_value(start, REGISTER_SP) < MAIN_STACK_REACH ? main_stack : 0;
	walker->state.max_depth = settings.max_depth;
	walker->image = workspace->sample.task.image;
	return true;
}

/*
 * Looking mappings up costs as much as the rest of a walk, and a CPU often samples one process
 * again. Any change of phase ends the reuse, since userspace may have taken a table away.
 */
static __always_inline void reuse_ranges(struct walker *walker, struct mm_struct *mm,
					 union bpf_phase now)
{
	__u32 version;
	__u64 id;

	if (!read_mappings_version(mm, &version))
		return;
	id = mix(mix(walker->image, now.word), walker->mm ^ version);
	if (id == walker->ranges_id)
		walker->range_count = walker->kept_ranges;
	walker->ranges_id = id;
}

/* Not if one still lacks its table, nor if they would crowd out those of the next stack. */
static __always_inline bool may_keep_ranges(const struct walker *walker)
{
	return walker->end < WALK_NEEDS_TABLE && !walker->met_new_code &&
	       walker->range_count <= MAX_RANGES / 4;
}

static __always_inline void end_user_walk(struct workspace *workspace)
{
	struct walker *walker = &workspace->walker;

	walker->kept_ranges = may_keep_ranges(walker) ? walker->range_count : 0;
	workspace->sample.ranges = walker->range_count;
	workspace->urgent |= walker->met_new_code;
}

/* A register that is no frame pointer may yet pass for one, for a frame or two. */
static __always_inline bool needs_recovery(const struct walker *walker)
{
	const __u32 chance_frames = 2;

	return may_recover(walker) &&
	       walker->state.depth <= walker->unruled_depth + chance_frames &&
	       walker->end >= WALK_NO_RULE && walker->end <= WALK_BAD_RULE;
}

static __always_inline void walk_user_stack(const struct lease *lease, struct task_struct *task)
{
	struct workspace *workspace = lease->workspace;
	struct walker *walker = &workspace->walker;

	walker->met_new_code = walker->met_new_image = walker->has_skipped = false;
	walker->is_paused = walker->has_resumed = entry_of(walker)->is_found = false;
	walker->piece_address = NO_PIECE;
	walker->range.start = walker->range.end = 0;
	walker->range_count = walker->unruled_depth = 0;
	walker->loops = entry_of(walker)->other_base = 0;
	reuse_ranges(walker, task->mm, lease->phase);
	if (!walker->range_count)
		walker->runtime.code = walker->language = walker->jit = 0;

	bpf_loop(settings.max_depth / FRAMES_PER_CALL + 1, walk_frames, &workspace, 0);
	end_user_walk(workspace);
	if (needs_recovery(walker))
		walker->end = WALK_NEEDS_RECOVERY;
}
