/* Folded stacks, as people have them: see docs/formats.md. */
#include "parse/folded_lines.h"

#define WOKEN_SLEEP ";" SLEEPING_NAME ";" WAKER_PREFIX

/* Frames of a line that wait to have their names interned together. */
struct frame_batch {
	struct cursor texts[TABLE_BATCH];
	enum code_kind kinds[TABLE_BATCH];
	bool inlined[TABLE_BATCH];
	size_t count;
};

struct folded_reader {
	struct merge *merge;
	struct profile *profile;
	bool has_waits;
	u32 modules[CODE_JIT + 1];
	struct frame_batch batch;
};

/* A stack as its frames arrive, root first. */
struct stack_builder {
	struct sample sample;
	bool in_kernel;
	/* The latest frame, which the next may be inlined into: */
	string_id plain_name; /* if it is no more than a name; else */
	u32 frame;
	enum code_kind kind;
};

/* Something must be left. */
static bool accept_at_end(struct cursor *text, const char *suffix)
{
	return cursor_left(text) > strlen(suffix) && text_drop_ending(text, suffix);
}

static struct cursor or_unknown(struct cursor name)
{
	return cursor_left(&name) ? name : cursor_over(UNKNOWN_NAME, strlen(UNKNOWN_NAME));
}

static u32 add_frame(struct profile *profile, string_id name, u32 inlined_into)
{
	string_id symbol = is_stand_in_name(profile_string(profile, name)) ? 0 : name;

	return profile_add_frame(profile,
				 (struct frame){ name, symbol, .inlined_into = inlined_into });
}

static u32 add_location(struct folded_reader *reader, u32 frame, enum code_kind kind)
{
	return profile_add_location(reader->profile,
				    (struct location){ 0, reader->modules[kind], frame, frame });
}

static u32 plain_location(struct folded_reader *reader, string_id name)
{
	u32_vec *known = &reader->merge->plain_locations;

	while (known->len <= name)
		vec_push(known, 0);
	if (!known->items[name])
		known->items[name] =
			add_location(reader, add_frame(reader->profile, name, 0), CODE_USER) + 1;
	return known->items[name] - 1;
}

static void finish_frame(struct folded_reader *reader, struct stack_builder *builder)
{
	u32 *stack =
		builder->in_kernel ? &builder->sample.kernel_stack : &builder->sample.user_stack;

	if (builder->plain_name)
		*stack = profile_add_stack(reader->profile, *stack,
					   plain_location(reader, builder->plain_name));
	else if (builder->frame)
		*stack = profile_add_stack(reader->profile, *stack,
					   add_location(reader, builder->frame, builder->kind));
	builder->plain_name = builder->frame = 0;
}

static enum code_kind take_annotation(struct cursor *text, bool *inlined)
{
	*inlined = false;
	if (!cursor_left(text) || text->end[-1] != ']')
		return CODE_USER;
	*inlined = accept_at_end(text, "_[i]");
	if (accept_at_end(text, "_[k]"))
		return CODE_KERNEL;
	return accept_at_end(text, "_[j]") ? CODE_JIT : CODE_USER;
}

static void take_frame(struct folded_reader *reader, struct stack_builder *builder, string_id name,
		       enum code_kind kind, bool inlined)
{
	struct profile *profile = reader->profile;

	if (inlined && (builder->frame || builder->plain_name)) {
		builder->frame =
			add_frame(profile, name,
				  builder->frame ?: add_frame(profile, builder->plain_name, 0));
		builder->plain_name = 0;
		return;
	}
	finish_frame(reader, builder);
	builder->kind = kind;
	builder->in_kernel |= builder->kind == CODE_KERNEL;
	if (builder->kind == CODE_USER)
		builder->plain_name = name;
	else
		builder->frame = add_frame(profile, name, 0);
}

static void take_batch(struct folded_reader *reader, struct stack_builder *builder)
{
	struct frame_batch *batch = &reader->batch;
	string_id names[TABLE_BATCH];

	intern_batch(&reader->profile->strings, batch->texts, batch->count, names);
	for (size_t i = 0; i < batch->count; i++)
		take_frame(reader, builder, names[i], batch->kinds[i], batch->inlined[i]);
	batch->count = 0;
}

static void queue_frame(struct folded_reader *reader, struct stack_builder *builder,
			struct cursor text, bool after_delimiter)
{
	struct frame_batch *batch = &reader->batch;
	enum code_kind kind = take_annotation(&text, &batch->inlined[batch->count]);

	batch->kinds[batch->count] = after_delimiter ? CODE_KERNEL : kind;
	batch->texts[batch->count] = or_unknown(text);
	if (++batch->count == TABLE_BATCH)
		take_batch(reader, builder);
}

static enum sample_state take_state(struct cursor *stack)
{
	if (accept_at_end(stack, ";" SLEEPING_NAME))
		return STATE_SLEEPING;
	return accept_at_end(stack, ";" PREEMPTED_NAME) ? STATE_PREEMPTED : STATE_RUNNING;
}

/* Sets the stacks and the ending of @sample. */
static struct error *read_frames(struct folded_reader *reader, struct cursor text,
				 struct sample *sample)
{
	struct stack_builder builder = { *sample };
	bool after_delimiter = false;

	for (u32 depth = 1; cursor_left(&text); depth++) {
		struct cursor frame = cursor_until(&text, ';');

		if (depth > MAX_INPUT_DEPTH)
			return error_new(
				"the stack is deeper than the limit of %d frames; shorten it",
				MAX_INPUT_DEPTH);
		if (depth == 1 && text_equals(frame, INCOMPLETE_NAME))
			builder.sample.ending = STACK_INCOMPLETE;
		else if (depth == 1 && text_equals(frame, TRUNCATED_NAME))
			builder.sample.ending = STACK_TRUNCATED;
		else if (depth > 1 && !after_delimiter && cursor_left(&text) &&
			 text_equals(frame, "-"))
			after_delimiter = true;
		else
			queue_frame(reader, &builder, frame, after_delimiter);
	}
	take_batch(reader, &builder);
	finish_frame(reader, &builder);
	*sample = builder.sample;
	return NULL;
}

/* Takes "[woken by NAME];root;...;leaf" off the end of the stack of a sleep. */
static struct error *take_waker(struct folded_reader *reader, struct cursor *text, u32 *index)
{
	const u8 *sleep = memmem(text->at, cursor_left(text), WOKEN_SLEEP, strlen(WOKEN_SLEEP));
	struct sample stack = { 0 };
	enum waker_kind kind = WAKER_KINDS - 1;
	struct cursor frames, name;

	if (!sleep)
		return NULL;
	frames = cursor_from(*text, sleep - text->at + strlen(WOKEN_SLEEP));
	name = cursor_until(&frames, ';');
	if (!accept_at_end(&name, "]"))
		return NULL;
	text->end = sleep + strlen(";" SLEEPING_NAME);
	while (kind != WAKER_TASK && !text_equals(name, waker_kind_name(kind)))
		kind--;
	TRY(read_frames(reader, frames, &stack));
	*index = profile_add_waker(reader->profile,
				   (struct waker){ intern_cursor(reader->profile, name),
						   stack.user_stack, stack.kernel_stack, 0,
						   stack.ending, kind });
	return NULL;
}

static struct error *read_stack(struct folded_reader *reader, struct cursor text,
				struct folded_count count)
{
	struct read_sample read = { .sample.value = count.whole, .billionths = count.billionths };
	struct cursor root;
	bool inlined;

	if (reader->has_waits)
		TRY(take_waker(reader, &text, &read.sample.waker));
	read.sample.state = take_state(&text);
	root = cursor_until(&text, ';');
	if (text_equals(root, LOST_NAME) && !cursor_left(&text) && !count.billionths)
		return merge_lost(reader->merge, 0, count.whole);
	take_annotation(&root, &inlined);
	read.task.comm = intern_cursor(reader->profile, or_unknown(root));
	TRY(read_frames(reader, text, &read.sample));
	return merge_sample(reader->merge, &read);
}

static struct error *read_line(struct folded_reader *reader, struct cursor line,
			       enum folded_column column)
{
	const int shown = 40;
	struct folded_count count, before;

	if (memchr(line.at, '\0', cursor_left(&line)))
		return error_new("the line has a zero byte, as after a crash or where UTF-16 was "
				 "appended; remove it, or save the file in one encoding");
	if (!take_folded_count(&line, &count) ||
	    (column != ONLY_COUNT && !take_folded_count(&line, &before))) {
		size_t hidden = cursor_left(&line) - MIN(cursor_left(&line), (size_t)shown);

		return error_new("'%s%.*s' is not a stack and its count; write it like "
				 "'main;work 12', or start the line with '# '",
				 hidden ? "..." : "", (int)(cursor_left(&line) - hidden),
				 line.at + hidden);
	}
	return read_stack(reader, line, column == BEFORE_COUNT ? before : count);
}

static bool mentions_wait(struct cursor text)
{
	return text_contains(text, ";" SLEEPING_NAME " ") ||
	       text_contains(text, ";" PREEMPTED_NAME " ") || text_contains(text, WOKEN_SLEEP);
}

/* The file names no unit, but only profiles of waits have their markers. */
static struct metric infer_metric(struct profile *profile, struct cursor text)
{
	const char *name = OFF_CPU_METRIC;
	struct lines lines = { text };
	struct cursor line;

	if (!mentions_wait(text))
		return (struct metric){ profile_intern(profile, CPU_METRIC),
					profile_intern(profile, UNIT_SAMPLES) };
	while (next_folded_line(&lines, &line))
		if (!mentions_wait(line) && !cursor_accept(&line, LOST_NAME " "))
			name = WALL_METRIC;
	return (struct metric){ profile_intern(profile, name),
				profile_intern(profile, UNIT_MICROSECONDS) };
}

struct error *read_folded(struct merge *merge, struct cursor text, enum folded_column column,
			  u64 *line_number)
{
	struct profile *profile = merge->profile;
	struct metric metric = infer_metric(profile, text);
	struct folded_reader reader = { merge, profile, !metric_is_cpu_samples(profile, &metric) };
	struct lines lines = { text };
	struct error *error = NULL;
	struct cursor line;

	*line_number = 0;
	TRY(check_folded_columns(merge->name, text, column));
	TRY(merge_begin(merge, &(struct run_info){ 0 }, &metric, 1));
	reader.modules[CODE_KERNEL] = profile_add_module(
		profile, (struct module){ profile_intern(profile, KERNEL_MODULE), CODE_KERNEL });
	reader.modules[CODE_JIT] = profile_add_module(
		profile, (struct module){ profile_intern(profile, JIT_MODULE), CODE_JIT });
	while (!error && next_folded_line(&lines, &line))
		error = read_line(&reader, line, column);
	*line_number = lines.number;
	return error;
}
