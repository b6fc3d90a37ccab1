/* Runs the walker on the current task's live stack. */
#pragma once

#include "arch.h"
#include "calls.h"
#include "frames.h"
#include "jit_rules.h"
#include "native/rules.h"
#include "runtime/runtimes.h"

/* A stack grows this far at most by default; one further away is not the main thread's. */
#define MAIN_STACK_REACH (8UL << 20)
#define FRAMES_PER_CALL	 16

/* The bits of an address that choose a word within a piece. */
#define WORD_IN_PIECE (STACK_PIECE_SIZE - 8ULL)

/* Brings in the piece with @address; or if that is not aligned, its word alone. */
__noinline bool load_piece(struct walker *walker, __u64 address)
{
	if (!walker)
		return false;
	walker->piece_address = NO_PIECE;
	if (address % 8)
		return !bpf_probe_read_user(&walker->piece.words[(address & WORD_IN_PIECE) / 8], 8,
					    (void *)address);
	address &= ~WORD_IN_PIECE;
	if (bpf_probe_read_user(walker->piece.words, STACK_PIECE_SIZE, (void *)address))
		return false;
	walker->piece_address = address;
	return true;
}

static __always_inline bool walker_read(struct walker *walker, __u64 address, __u64 *word)
{
	if ((address & ~WORD_IN_PIECE) != walker->piece_address && !load_piece(walker, address))
		return false;
	*word = walker->piece.words[(address & WORD_IN_PIECE) / 8];
	return true;
}

static __always_inline __u32 read_instruction(const struct registers *regs)
{
	__u32 code;

	bpf_probe_read_user(&code, sizeof(code), (void *)register_value(regs, REGISTER_IP));
	return code;
}

static __always_inline __u32 walker_leaf_code(struct walker *walker)
{
	return read_instruction(&walker->state.regs);
}

static __always_inline bool covers(const struct code_range *range, __u64 address)
{
	return address - range->start < range->end - range->start;
}

/* Makes the mapping at @address the current range, and lists it if it is a file's. */
__noinline enum walk_end enter_range(struct walker *walker, __u64 address)
{
	enum mapping_result result;
	__u64 count;

	if (!walker)
		return WALK_NEEDS_MAPPING;
	/* A JVM's code lies in several mappings, and a stack goes to and fro among them. */
	if (walker->has_resumed && is_in_loop(&walker->loop, address)) {
		__u64 start = walker->loop.parts[0].offset;

		walker->range = (struct code_range){ start, start + walker->loop.parts[0].size,
						     start, walker->image };
		walker->state.in_file = false;
		return WALK_GOES_ON;
	}
	for (__u32 i = 0; i < MAX_RANGES && i < walker->range_count; i++) {
		if (covers(&walker->ranges[i], address)) {
			walker->range = walker->ranges[i];
			walker->table = walker->range_tables[i];
			walker->state.in_file = true;
			return WALK_GOES_ON;
		}
	}

	result = find_code_range(walker->mm, address, &walker->search, &walker->range);
	if (result != MAPPING_FOUND)
		return result == MAPPING_NONE ? WALK_BAD_RULE : WALK_NEEDS_MAPPING;
	walker->state.in_file = walker->range.code != 0;
	if (!walker->state.in_file) {
		walker->range.code = walker->image;
		walker->range.offset = walker->range.start;
		walker->met_new_image |= !find_file(walker, walker->image);
		notice_runtime(walker);
		recall_runtime(walker);
		return WALK_GOES_ON;
	}

	walker->table = table_of(walker, walker->range.code);
	notice_runtime(walker);
	count = walker->range_count;
	opaque(count);
	if (count >= MAX_RANGES)
		return WALK_NEEDS_MAPPING;
	walker->ranges[count] = walker->range;
	walker->range_tables[count] = walker->table;
	walker->range_count++;
	return WALK_GOES_ON;
}

static __always_inline __u64 offset_of_code(const struct walker *walker, __u64 address)
{
	return address - walker->range.start + walker->range.offset;
}

/* Sets walker->jit_rule. */
__noinline int find_jit_rule(struct workspace *workspace)
{
	struct walker *walker;
	__u64 loop;

	if (!workspace)
		return 0;
	walker = &workspace->walker;
	loop = middle_of_loop(&walker->loop);
	walker->jit_rule = NO_RULE;
	if (walker->jit == JIT_SAVES_REGISTERS)
		return find_rule_by_return(walker, walker->runtime.base + loop, &walker->jit_rule);
	if (!is_in_loops_frame(walker))
		return 0;
	walker->range.code = walker->runtime.code;
	walker->table = table_of(walker, walker->runtime.code);
	if (find_rule(walker, loop, &walker->jit_rule))
		walker->jit_rule = rule_in_loops_frame(walker->jit_rule);
	walker->range.code = walker->image;
	return 0;
}

static __always_inline enum walk_end find_generated_rule(struct walker *walker, __u64 address,
							 struct unwind_rule *rule)
{
	if (!runs_scripts(walker, address)) {
		if (has_called_python(walker))
			*rule = rule_of_trampoline(&walker->state.regs);
		if (walker->jit && settings.use_tables) {
			find_jit_rule(workspace_of(walker));
			*rule = walker->jit_rule;
		}
		walker->unruled_ip = address;
		walker->unruled_depth = walker->state.depth + 1;
		return WALK_GOES_ON;
	}
	walker->is_paused = !walker->has_resumed;
	if (walker->is_paused)
		return WALK_NEEDS_MAPPING;
	follow_anchor(&walker->state, walker->anchor, rule);
	return WALK_GOES_ON;
}

/*
 * Generated code may leave the frame pointer of its caller alone, which then leads to the caller's
 * caller. That shows if the call there is of a function in the file that makes a frame.
 */
__noinline bool has_skipped_frame(struct walker *walker, __u64 ip)
{
	__u64 *code;

	if (!walker)
		return false;
	code = walker->search.node.words;
	bpf_probe_read_user(code, sizeof(*code), (void *)(ip - sizeof(*code)));
	if (!ends_in_direct_call(*code))
		return false;
	bpf_probe_read_user(code, PROLOGUE_SIZE, (void *)(ip + distance_of_call(*code)));
	return walker->has_skipped = may_begin_frame((__u8 *)code);
}

static __always_inline bool may_recover(const struct walker *walker)
{
	return settings.use_tables && walker->unruled_depth &&
	       !is_compiled_language(walker->language) && !is_32bit_task(&walker->state.regs);
}

static __always_inline enum walk_end walker_find_rule(struct walker *walker, __u64 address,
						      struct unwind_rule *rule)
{
	if (!covers(&walker->range, address)) {
		enum walk_end end = enter_range(walker, address);

		if (end != WALK_GOES_ON)
			return end;
	}
	if (!walker->state.in_file)
		return find_generated_rule(walker, address, rule);
	if (!settings.use_tables)
		return WALK_GOES_ON;
	if (walker->state.guessed && walker->state.depth == walker->unruled_depth &&
	    may_recover(walker) && has_skipped_frame(walker, address + 1))
		return WALK_NO_RULE;
	return find_rule(walker, offset_of_code(walker, address), rule) ? WALK_GOES_ON
									: WALK_NEEDS_TABLE;
}

/* The cache of rules also keeps, under the inverse of its tag, each place that has passed. */
__noinline enum walk_end check_call(struct workspace *workspace, __u64 ip)
{
	struct walker *walker;
	__u64 tag, code;

	if (!workspace)
		return WALK_BAD_RULE;
	walker = &workspace->walker;
	tag = ~rule_tag(walker, offset_of_code(walker, ip));
	if (cache_entry(walker, tag)->tag == tag ||
	    bpf_probe_read_user(&code, sizeof(code), (void *)(ip - sizeof(code))))
		return WALK_GOES_ON;
	if (!ends_in_direct_call(code) && !ends_in_indirect_call(code))
		return WALK_BAD_RULE;
	if (walker->state.in_file)
		cache_entry(walker, tag)->tag = tag;
	return WALK_GOES_ON;
}

static __always_inline enum walk_end walker_check_call(struct walker *walker, __u64 ip)
{
	return check_call(workspace_of(walker), ip) == WALK_GOES_ON ? WALK_GOES_ON : WALK_BAD_RULE;
}

static __always_inline void walker_add_frame(struct walker *walker, __u64 address)
{
	push_frame(workspace_of(walker),
		   make_frame(walker->state.in_file ? FRAME_FILE : FRAME_GENERATED,
			      walker->range.code, offset_of_code(walker, address)));
	note_place(walker, offset_of_code(walker, address));
}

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

	if (cached->tag != tag || !rule_is_usual(rule) || !covers(&walker->range, address) ||
	    runs_scripts(walker, offset) || state->depth >= state->max_depth)
		return false;
	push_caller(workspace, make_frame(FRAME_FILE, walker->range.code, offset));
	*place_of(walker, state->depth++) =
		native_place(register_value(&state->regs, REGISTER_SP), false);
	walker->end = step_by_cfa(walker, rule);
	return walker->end == WALK_GOES_ON;
}

/* Global, so that the verifier checks it once, however often it is called. */
__noinline int walk_one_frame(struct workspace *workspace)
{
	const struct walk_state *state;

	if (!workspace)
		return 1;
	state = &workspace->walker.state;
	workspace->walker.end = walk_step(&workspace->walker);
	if (workspace->walker.end != WALK_GOES_ON)
		return 1;
	if (!state->in_file || state->interrupted || state->guessed || state->is_unproven)
		return 0;
#pragma GCC unroll 1
	for (int i = 0; i < FRAMES_PER_CALL && take_usual_frame(workspace); i++)
		continue;
	return workspace->walker.end != WALK_GOES_ON;
}

/* A return is dear where the kernel guards against speculation, so one call takes many frames. */
static long walk_frames(__u32 index, struct workspace **workspace)
{
	for (int i = 0; i < FRAMES_PER_CALL; i++)
		if (walk_one_frame(*workspace))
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
