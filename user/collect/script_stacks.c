#include "collect/script_stacks.h"

#include "collect/script_names.h"

/* Code that is made and freed all the time must not pile up here. */
#define MOST_RECENT_BYTES (1 * MIB)
#define USUAL_LINE	  40 /* in bytes */

struct placed_location {
	u32 location, level;
};

struct located_position {
	u64 function;
	u32 position, language;
	u32 location;
};

struct script_stack {
	u64 id;
	VEC(struct placed_location) frames; /* leaf first */
	u64 leaf_function;		    /* whose position each key has */
	enum language language;
	struct script_outcome outcome;
};

void script_stacks_init(struct script_stacks *scripts, struct profile *profile)
{
	*scripts = (struct script_stacks){
		.profile = profile,
		.recent = TABLE_OF(struct script_stack, frames),
		.aged = TABLE_OF(struct script_stack, frames),
		.located = TABLE_OF(struct located_position, location),
	};
	script_functions_init(&scripts->functions);
}

static void drop_all(struct table *stacks)
{
	table_for_each(struct script_stack, stack, stacks)
		vec_deinit(&stack->frames);
	table_deinit(stacks);
}

void script_stacks_deinit(struct script_stacks *scripts)
{
	script_functions_deinit(&scripts->functions);
	drop_all(&scripts->recent);
	drop_all(&scripts->aged);
	table_deinit(&scripts->located);
	vec_deinit(&scripts->native);
}

void script_stacks_add_piece(struct script_stacks *scripts, struct script_sources *sources,
			     const struct name_piece_record *piece, const u8 *bytes)
{
	struct source_place place;

	script_functions_add(&scripts->functions, piece, bytes);
	if (piece->language != LANGUAGE_JAVASCRIPT || piece->part != PART_LINES ||
	    piece->size != sizeof(place))
		return;
	memcpy(&place, bytes, sizeof(place));
	if (!scripts->sources)
		script_sources_age(sources);
	scripts->sources = sources;
	if (script_sources_meet(sources, &place, piece->form))
		scripts->recent_bytes += place.size / USUAL_LINE * sizeof(u32);
}

bool script_stacks_are_many(const struct script_stacks *scripts)
{
	return scripts->recent_bytes + scripts->functions.recent_bytes > MOST_RECENT_BYTES;
}

void script_stacks_age(struct script_stacks *scripts)
{
	script_functions_age(&scripts->functions);
	if (scripts->sources)
		script_sources_age(scripts->sources);
	drop_all(&scripts->aged);
	scripts->aged = scripts->recent;
	scripts->recent = TABLE_OF(struct script_stack, frames);
	table_deinit(&scripts->located);
	scripts->recent_bytes = 0;
}

static u32 add_frame(struct script_stacks *scripts, enum language language, struct script_frame raw,
		     u32 inlined_into)
{
	const struct script_function *function =
		script_functions_find(&scripts->functions, raw.function);
	struct script_call call = { scripts->profile, function, raw.position, scripts->sources };
	struct frame frame = function ? frame_of_call(language, &call)
				      : frame_of_mark(scripts->profile, language, raw.function);

	frame.inlined_into = inlined_into;
	return profile_add_frame(scripts->profile, frame);
}

/* Returns the innermost of those that @raw stands for. */
static u32 add_frames(struct script_stacks *scripts, enum language language,
		      struct script_frame raw)
{
	struct cursor site = script_functions_find_site(&scripts->functions, raw);
	const struct script_frame *listed = (const void *)site.at;
	u32 frame = 0;

	for (size_t i = cursor_left(&site) / sizeof(*listed); i-- > 0;)
		frame = add_frame(scripts, language, listed[i], frame);
	return frame ?: add_frame(scripts, language, raw, 0);
}

static bool is_known(const struct script_stacks *scripts, struct script_frame frame)
{
	struct cursor site;

	if (script_functions_find(&scripts->functions, frame.function))
		return true;
	site = script_functions_find_site(&scripts->functions, frame);
	return cursor_left(&site);
}

/* Frames that read alike are one location, whichever process and code object they are of. */
static u32 locate(struct script_stacks *scripts, enum language language, struct script_frame raw)
{
	struct located_position key = { raw.function, raw.position, language }, *known;
	struct profile *profile = scripts->profile;
	u32 frame, location;

	known = table_find(&scripts->located, &key);
	if (known)
		return known->location;
	frame = add_frames(scripts, language, raw);
	location = profile_add_location(
		profile,
		(struct location){ 0, profile_script_module(profile, language), frame, frame });
	/* Its name may yet come, or its line. */
	if (is_known(scripts, raw) && !(scripts->sources && scripts->sources->readings))
		((struct located_position *)table_insert(&scripts->located, &key, NULL))->location =
			location;
	return location;
}

static void note_frame(const struct script_stacks *scripts, struct script_frame frame,
		       struct script_outcome *outcome)
{
	u64 id = frame.function;

	if (is_named_mark(id) || is_known(scripts, frame))
		outcome->has_frames = true;
	else if (id == LOST_NAME_UNREADABLE)
		outcome->unreadable_names++;
	else if (id >= FIRST_SCRIPT_LOSS && id < LOST_NAME_UNREADABLE)
		outcome->loss = id;
	else
		outcome->unsent_names++;
}

static struct script_stack make_stack(struct script_stacks *scripts, u64 id,
				      struct script_frames frames)
{
	struct script_stack stack = { id, .language = frames.language };

	stack.leaf_function = frames.len ? frames.items[0].function : MARK_NONE;
	for (size_t i = 0; i < frames.len; i++)
		note_frame(scripts, frames.items[i], &stack.outcome);
	for (size_t i = 0; !leaves_stack_native(stack.outcome.loss) && i < frames.len; i++) {
		const struct script_frame *frame = &frames.items[i];

		vec_push(&stack.frames, { locate(scripts, frames.language, *frame), frame->level });
	}
	return stack;
}

void script_stacks_learn(struct script_stacks *scripts, u64 id, struct script_frames frames)
{
	struct script_stack *stack;
	bool is_new;

	stack = table_insert(&scripts->recent, &id, &is_new);
	if (!is_new)
		return;
	*stack = make_stack(scripts, id, frames);
	scripts->recent_bytes += sizeof(*stack) + stack->frames.cap * vec_item_size(&stack->frames);
}

/* A wait for the lock shows just inside the interpreter, where its C library takes over. */
static u32 level_of_lock_wait(const struct profile *profile, const u32_vec *native)
{
	for (size_t i = 0; i < native->len; i++)
		if (profile_module(profile, profile_location(profile, native->items[i])->module)
			    ->language)
			return native->len - i;
	return native->len;
}

static u32 join(struct script_stacks *scripts, u32 native, struct script_stack *script)
{
	struct profile *profile = scripts->profile;
	u32_vec *locations = &scripts->native;
	size_t left = script->frames.len;
	u32 stack = 0;

	if (!left)
		return native;
	for (locations->len = 0; native; native = profile_stack(profile, native)->callers)
		vec_push(locations, profile_stack(profile, native)->location);
	if (script->leaf_function == MARK_GLOBAL_LOCK)
		script->frames.items[0].level = level_of_lock_wait(profile, locations);
	for (u32 level = 0; left || locations->len;) {
		const struct placed_location *next = left ? &script->frames.items[left - 1] : NULL;

		if (next && (next->level <= level || !locations->len)) {
			stack = profile_add_stack(profile, stack, next->location);
			left--;
		} else {
			stack = profile_add_stack(profile, stack,
						  locations->items[--locations->len]);
			level++;
		}
	}
	return stack;
}

u32 script_stacks_join(struct script_stacks *scripts, u32 native, const struct count_key *key,
		       struct script_outcome *outcome)
{
	struct script_stack *stack = table_find(&scripts->recent, &key->script)
					     ?: table_find(&scripts->aged, &key->script);

	if (!stack)
		return TABLE_NONE;
	if (stack->frames.len)
		stack->frames.items[0].location =
			locate(scripts, stack->language,
			       (struct script_frame){ stack->leaf_function, key->script_position });
	*outcome = stack->outcome;
	return join(scripts, native, stack);
}

u32 script_stacks_join_frames(struct script_stacks *scripts, u32 native,
			      struct script_frames frames, struct script_outcome *outcome)
{
	struct script_stack stack = make_stack(scripts, 0, frames);
	u32 joined = join(scripts, native, &stack);

	*outcome = stack.outcome;
	vec_deinit(&stack.frames);
	return joined;
}

void script_stacks_count(struct script_stacks *scripts, struct script_outcome outcome, u64 samples)
{
	scripts->samples += outcome.has_frames ? samples : 0;
	scripts->lost[outcome.loss] += outcome.loss ? samples : 0;
	scripts->lost[LOST_NAME_UNREADABLE] += outcome.unreadable_names * samples;
	scripts->lost[LOST_NAME_NOT_SENT] += outcome.unsent_names * samples;
}
