#include "unwind/replay.h"

#include "calls.h"
#include "unwind/full_rule.h"
#include "unwind/recovery.h"

/* Of proposed callers, in one run. */
#define MOST_TRIALS 16

struct walker {
	struct walk_state state;
	struct replay *replay;
	struct rule_source *source;
	const struct replay_range *range; /* of the current frame */
	u32 trials;
	u32 direct_caller; /* in a trial: the depth of a frame that must be one, or 0 */
};

#include "jit_rules.h"

void replay_init(struct replay *replay, const struct handover *handover,
		 const struct raw_frame *frames, size_t count)
{
	struct walk_state *stop = &replay->handover.stop;

	*replay = (struct replay){ .handover = *handover };
	vec_append(&replay->frames, frames, count);
	/* A damaged record must neither leave a gap in the frames, nor walk for ever. */
	stop->depth = MIN(stop->depth, count);
	stop->max_depth = MIN(stop->max_depth, MAX_USER_FRAMES);
	if (handover->has_code)
		replay_begin_again(replay);
}

void replay_begin_again(struct replay *replay)
{
	walk_begin(&replay->handover.stop, &replay->handover.start);
}

void replay_give_anchors(struct replay *replay, const struct script_frame *frames, size_t count)
{
	replay->anchors = frames;
	replay->anchor_count = count;
	replay->has_anchors = true;
	replay->is_paused = false;
}

void replay_deinit(struct replay *replay)
{
	stack_copy_deinit(&replay->stack);
	vec_deinit(&replay->ranges);
	vec_deinit(&replay->frames);
	vec_deinit(&replay->places);
}

static bool walker_read(struct walker *walker, __u64 address, __u64 *word)
{
	u64 value;

	if (!stack_copy_read(&walker->replay->stack, address, &value))
		return false;
	*word = value;
	return true;
}

static __u32 walker_leaf_code(struct walker *walker)
{
	return walker->state.depth == 1 ? walker->replay->handover.leaf_code : 0;
}

static struct raw_frame frame_at(const struct replay_range *range, u64 address)
{
	return make_frame(frame_kind(range->first), range->first.code,
			  address - range->start + frame_offset(range->first));
}

static struct file_offset place_of(const struct walker *walker, struct raw_frame frame)
{
	return (struct file_offset){ walker->range->binary, frame_offset(frame) };
}

static enum language language_of(const struct replay *replay)
{
	return replay->runtime_range ? replay->runtime_range->runtime->language : LANGUAGE_NONE;
}

/* Whether the code at @offset in the current range is that which runs scripts. */
static bool runs_scripts(const struct walker *walker, u64 offset)
{
	const struct replay_range *noticed = walker->replay->runtime_range;

	return noticed && walker->range->runtime == noticed->runtime &&
	       is_in_loop(&noticed->runtime->loop, offset);
}

static bool has_called_python(const struct walker *walker)
{
	const u32_vec *places = &walker->replay->places;
	u32 callee = walker->state.depth - 1;

	return language_of(walker->replay) == LANGUAGE_PYTHON && callee < places->len &&
	       (places->items[callee] & PLACE_IN_LOOP);
}

static u32 next_anchor(const struct walker *walker)
{
	const struct replay *replay = walker->replay;

	for (size_t i = 0; i < replay->anchor_count; i++)
		if (leads_to_caller(&walker->state.regs, replay->anchors[i].anchor))
			return replay->anchors[i].anchor;
	return 0;
}

static enum jit_kind jit_of(const struct replay *replay)
{
	return replay->runtime_range ? replay->runtime_range->runtime->jit : JIT_IS_UNKNOWN;
}

static bool is_in_loops_frame(const struct walker *walker)
{
	return jit_of(walker->replay) == JIT_TAKES_LOOPS_FRAME && !walker->state.in_file &&
	       walker->range->is_shared;
}

static enum walk_end find_jit_rule(struct walker *walker, struct unwind_rule *rule)
{
	const struct replay *replay = walker->replay;
	struct file_offset loop = { replay->runtime_range->binary,
				    middle_of_loop(&replay->runtime_range->runtime->loop) };

	if (jit_of(replay) == JIT_SAVES_REGISTERS)
		return find_rule_by_return(walker, replay->runtime_base + loop.offset, rule);
	if (!is_in_loops_frame(walker) || !loop.binary)
		return WALK_GOES_ON;
	if (!walker->source->find_rule(walker->source, loop, rule))
		return WALK_NEEDS_TABLE;
	*rule = rule_in_loops_frame(*rule);
	return WALK_GOES_ON;
}

static enum walk_end find_generated_rule(struct walker *walker, u64 address,
					 struct unwind_rule *rule)
{
	struct replay *replay = walker->replay;

	replay_notice_runtime(replay, walker->range);
	vec_for_each(range, &replay->ranges)
		if (range->runtime && range->runtime->jit)
			replay_notice_runtime(replay, range);
	if (jit_of(replay) && walker->source)
		return find_jit_rule(walker, rule);
	if (!runs_scripts(walker, address)) {
		if (has_called_python(walker))
			*rule = rule_of_trampoline(&walker->state.regs);
		return WALK_GOES_ON;
	}
	replay->is_paused = !replay->has_anchors;
	if (replay->is_paused)
		return WALK_NEEDS_MAPPING;
	if (replay->anchor_count)
		follow_anchor(&walker->state, next_anchor(walker), rule);
	return WALK_GOES_ON;
}

static const struct replay_range *range_at(const struct replay *replay, u64 address)
{
	vec_for_each(range, &replay->ranges)
		if (address >= range->start && address < range->end)
			return range;
	return NULL;
}

static enum walk_end walker_find_rule(struct walker *walker, __u64 address,
				      struct unwind_rule *rule)
{
	const struct replay_range *range = range_at(walker->replay, address);

	if (!range)
		return walker->replay->may_lack_ranges ? WALK_NEEDS_MAPPING : WALK_BAD_RULE;
	walker->range = range;
	walker->state.in_file = frame_kind(range->first) == FRAME_FILE;
	if (!walker->state.in_file)
		return find_generated_rule(walker, address, rule);
	if (!walker->source || !range->binary ||
	    walker->source->find_rule(walker->source, place_of(walker, frame_at(range, address)),
				      rule))
		return WALK_GOES_ON;
	return WALK_NEEDS_TABLE;
}

static bool find_call_site(const void *context, u64 ip, struct call_site *site)
{
	const struct walker *walker = context;
	const struct replay_range *range = range_at(walker->replay, ip - 1);

	return !range || !range->binary || !walker->source ||
	       walker->source->find_call_site(
		       walker->source,
		       (struct file_offset){ range->binary, frame_offset(frame_at(range, ip)) },
		       site);
}

static enum walk_end walker_check_call(struct walker *walker, __u64 ip)
{
	struct call_site site = { .is_call = true };
	u64 code;

	if (stack_copy_read(&walker->replay->stack, ip - sizeof(code), &code))
		site.is_call = ends_in_direct_call(code) || ends_in_indirect_call(code);
	else if (!find_call_site(walker, ip, &site))
		return WALK_NEEDS_TABLE;
	return site.is_call ? WALK_GOES_ON : WALK_BAD_RULE;
}

void replay_notice_runtime(struct replay *replay, const struct replay_range *range)
{
	if (replay->runtime_range || !range->runtime ||
	    !maps_loop(&range->runtime->loop, frame_offset(range->first),
		       range->end - range->start))
		return;
	replay->runtime_range = range;
	replay->runtime_base = range->start - frame_offset(range->first);
}

static void note_place(struct walker *walker, struct raw_frame frame)
{
	struct replay *replay = walker->replay;
	u64 bottom = register_value(&walker->state.regs, REGISTER_SP);
	bool in_loop;

	replay_notice_runtime(replay, walker->range);
	in_loop = runs_scripts(walker, frame_offset(frame));
	if (in_loop)
		note_base(&replay->entry, &replay->runtime_base,
			  walker->range->start - frame_offset(walker->range->first));
	if (!replay->entry.is_found && (in_loop || !walker->state.in_file))
		note_way_in(&replay->entry, &walker->state, true);
	while (replay->places.len < walker->state.depth)
		vec_push(&replay->places, 0);
	replay->places.len = walker->state.depth;
	if (!knows_sp(&walker->state) && has_called_python(walker))
		bottom = above_callee(&walker->state);
	vec_push(&replay->places, native_place(bottom, in_loop || is_in_loops_frame(walker)));
}

/*
 * A walk that begins again retraces the frames. Those beyond it stay while it agrees with them: the
 * kernel gets further than we can if the stack is larger than its copy.
 */
static void walker_add_frame(struct walker *walker, __u64 address)
{
	struct raw_frame frame = frame_at(walker->range, address);
	struct replay *replay = walker->replay;
	size_t at = walker->state.depth;

	note_place(walker, frame);
	if (at < replay->frames.len && !memcmp(&replay->frames.items[at], &frame, sizeof(frame)))
		return;
	replay->frames.len = at;
	vec_push(&replay->frames, frame);
}

static bool is_same_frame(const struct registers *a, const struct registers *b)
{
	return register_value(a, REGISTER_IP) == register_value(b, REGISTER_IP) &&
	       register_value(a, REGISTER_SP) == register_value(b, REGISTER_SP);
}

/* The full rule restores more registers. But where the two disagree, the row is a correction. */
static enum walk_end step_by_both(struct walker *walker, struct unwind_rule rule,
				  const byte_vec *full)
{
	struct walk_state by_full = walker->state;
	enum walk_end full_end = full_rule_step(full, &walker->replay->stack, &by_full);
	enum walk_end end = apply_rule(walker, rule);

	if (end != WALK_NEEDS_FULL_RULE &&
	    (end != full_end || !is_same_frame(&by_full.regs, &walker->state.regs)))
		return end;
	walker->state = by_full;
	return full_end;
}

static enum walk_end walk(struct walker *walker);

enum way_out {
	BY_LOOKING_AHEAD,
	BY_FRAME_POINTER,
	BY_DISPATCHER,
	WAYS_OUT
};

static enum walk_end take_way_out(struct walker *walker, enum way_out way)
{
	const struct replay *replay = walker->replay;
	struct walk_state *state = &walker->state;

	walker->direct_caller = way == BY_DISPATCHER ? state->depth + 1 : 0;
	if (way == BY_DISPATCHER)
		return step_by_dispatcher(state, &replay->stack, find_call_site, walker);
	if (way == BY_LOOKING_AHEAD)
		return step_by_looking_ahead(state, &replay->stack) ? WALK_GOES_ON : WALK_NO_RULE;
	return state->depth == replay->handover.skipping_depth ? WALK_NO_RULE
							       : apply_rule(walker, NO_RULE);
}

/*
 * Were the function that has called a dispatcher long gone, the call of the generated code would
 * stand in the place of its own. So its caller must have called a fixed address.
 */
static enum walk_end check_direct_call(struct walker *walker)
{
	struct call_site site = { 0 };

	if (!find_call_site(walker, register_value(&walker->state.regs, REGISTER_IP), &site))
		return WALK_NEEDS_TABLE;
	return site.is_direct ? WALK_GOES_ON : WALK_NO_RULE;
}

/* From generated code. A caller counts only if the walk gets from there to its end. */
static enum walk_end recover(struct walker *walker)
{
	struct replay *replay = walker->replay;
	const struct walk_state here = walker->state;

	for (enum way_out way = 0; way < WAYS_OUT && walker->trials++ < MOST_TRIALS; way++) {
		enum walk_end end = take_way_out(walker, way);

		if (end == WALK_GOES_ON)
			end = walk(walker);
		walker->direct_caller = 0;
		if (end == WALK_WHOLE || end == WALK_TRUNCATED) {
			replay->is_recovered |= way != BY_FRAME_POINTER;
			return end;
		}
		walker->state = here;
		replay->frames.len = replay->places.len = here.depth;
		if (end == WALK_NEEDS_TABLE ||
		    (end == WALK_NEEDS_FULL_RULE && !replay->restores_all))
			return end;
	}
	return WALK_NO_RULE;
}

static bool may_recover(const struct walker *walker, struct unwind_rule rule)
{
	u64 word;

	return walker->replay->handover.has_code && rule_is_none(rule) && !walker->state.in_file &&
	       knows_sp(&walker->state) &&
	       stack_copy_read(&walker->replay->stack, address_in_function(&walker->state), &word);
}

static enum walk_end step(struct walker *walker)
{
	struct replay *replay = walker->replay;
	struct unwind_rule rule = NO_RULE;
	enum walk_end end = take_frame(walker, &rule);
	const byte_vec *full;

	if (end != WALK_GOES_ON)
		return end;
	if (may_recover(walker, rule))
		return recover(walker);
	if (!rule_needs_full(rule, replay->restores_all))
		return apply_rule(walker, rule);
	full = walker->source->find_full_rule(
		walker->source, place_of(walker, replay->frames.items[walker->state.depth - 1]));
	return full ? step_by_both(walker, rule, full) : WALK_NEEDS_TABLE;
}

static enum walk_end walk(struct walker *walker)
{
	enum walk_end end = WALK_GOES_ON;

	while (end == WALK_GOES_ON) {
		if (walker->direct_caller && walker->direct_caller == walker->state.depth)
			end = check_direct_call(walker);
		if (end == WALK_GOES_ON)
			end = step(walker);
	}
	return end;
}

bool replay_run(struct replay *replay, struct rule_source *source)
{
	struct walker walker = { replay->handover.stop, replay, source };

	replay->end = walk(&walker);
	/* Some frame needs a register that rows do not carry, so all below must restore it. */
	if (replay->end == WALK_NEEDS_FULL_RULE && !replay->restores_all) {
		replay->restores_all = true;
		walk_begin(&walker.state, &replay->handover.start);
		replay->end = walk(&walker);
	}
	if (replay->end == WALK_NEEDS_TABLE) {
		walk_prepare_retry(&walker.state, replay->end);
		replay->handover.stop = walker.state;
		return false;
	}
	/* Of generated code, only a JVM's own is a way into its frames. */
	if (!replay->entry.is_found || language_of(replay) == LANGUAGE_JAVA)
		note_way_in(&replay->entry, &walker.state, replay->is_paused);
	if (replay->end == WALK_NEEDS_MAPPING)
		replay->handover.stop = walker.state;
	else if (replay->end == WALK_NEEDS_FULL_RULE)
		replay->end = WALK_NO_RULE;
	else if (replay->end == WALK_WHOLE ||
		 (replay->end == WALK_BAD_RULE && walker.state.is_unproven))
		replay->frames.len = walker.state.depth;
	return true;
}
