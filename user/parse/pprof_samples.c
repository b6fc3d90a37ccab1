/* The samples of a pprof file: their labels, stacks and wakers. */
#include "parse/pprof_reader.h"

enum label_use {
	USE_NONE = 1,
	USE_PID,
	USE_TID,
	USE_STATE,
	USE_TIME,
	USE_TASK_LABEL, /* the first of them */
	USE_WAIT_LABEL = USE_TASK_LABEL + ARRAY_SIZE(task_labels),
};

static u8 use_of_key(const char *key, bool is_ours)
{
	for (size_t i = 0; i < ARRAY_SIZE(task_labels); i++)
		if (!strcmp(key, task_labels[i].name))
			return USE_TASK_LABEL + i;
	if (!strcmp(key, "pid") || !strcmp(key, "tid"))
		return *key == 'p' ? USE_PID : USE_TID;
	if (!is_ours)
		return USE_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(wait_labels); i++)
		if (!strcmp(key, wait_labels[i].name))
			return USE_WAIT_LABEL + i;
	if (!strcmp(key, STATE_LABEL))
		return USE_STATE;
	return !strcmp(key, TIME_LABEL) ? USE_TIME : USE_NONE;
}

static u8 use_of_label(struct pprof_reader *reader, const struct pprof_label *label)
{
	string_id key = string_at(reader, label->key);

	if (!key)
		return USE_NONE;
	if (!reader->label_uses[label->key])
		reader->label_uses[label->key] = use_of_key(text_of(reader, key), reader->is_ours);
	return reader->label_uses[label->key];
}

/* SAMPLE_STATES if there is none of that name. */
static enum sample_state state_called(const struct pprof_reader *reader, string_id name)
{
	enum sample_state state = 0;

	while (state < SAMPLE_STATES && !says(reader, name, state_name(state)))
		state++;
	return state;
}

static void read_labels(struct pprof_reader *reader, struct read_sample *read)
{
	enum sample_state state = SAMPLE_STATES;
	struct task *task = &read->task;

	task->comm = reader->program;
	vec_for_each(label, &reader->sample.labels) {
		string_id text = string_at(reader, label->text);
		bool has_number = (s64)label->number > 0;
		u8 use = use_of_label(reader, label);

		if (use == USE_PID || use == USE_TID)
			*(use == USE_PID ? &task->pid : &task->tid) =
				text ? strtoul(text_of(reader, text), NULL, 10) : label->number;
		else if (use == USE_STATE && state == SAMPLE_STATES)
			state = state_called(reader, text);
		else if (use == USE_TIME && has_number)
			read->time_ns = label->number;
		else if (use >= USE_TASK_LABEL && use < USE_WAIT_LABEL && text)
			*string_member(task, &task_labels[use - USE_TASK_LABEL]) = text;
		else if (use >= USE_WAIT_LABEL && has_number)
			*number_member(&read->waits, &wait_labels[use - USE_WAIT_LABEL]) =
				label->number;
	}
	read->sample.state = state == SAMPLE_STATES ? STATE_RUNNING : state;
}

static bool begins_waker(const struct known_location *location)
{
	return location->marker && location->waker_kind < WAKER_KINDS;
}

/* Most locations have the same callers as last time, which spares a search of the sum's tree. */
static u32 add_stack(struct profile *profile, u32 callers, struct known_location *location)
{
	if (!location->stack || location->callers != callers) {
		location->callers = callers;
		location->stack = profile_add_stack(profile, callers, location->index);
	}
	return location->stack;
}

/*
 * Reads one task's stack, which ends at a waker's marker or at the leaf, from the first *@left
 * locations. Sets *is_lost for the sample that stands for the lost ones.
 */
static struct error *read_stack(struct pprof_reader *reader, size_t *left, struct sample *sample,
				bool *is_lost)
{
	const struct pprof_sample *source = &reader->sample;
	u32 *stack = &sample->user_stack;

	for (u64 depth = 0; *left; --*left) {
		struct known_location *location =
			id_table_find(&reader->locations, source->locations.items[*left - 1]);
		string_id marker;

		reader->damaged |= !location;
		if (!location || begins_waker(location))
			break;
		marker = depth ? 0 : location->marker;
		depth += location->depth;
		if (depth > MAX_INPUT_DEPTH)
			return error_new("a stack is deeper than the limit of %d frames",
					 MAX_INPUT_DEPTH);
		if (location->in_kernel)
			stack = &sample->kernel_stack;
		if (marker && says(reader, marker, LOST_NAME) && source->locations.len == 1 &&
		    !source->labels.len)
			*is_lost = true;
		else if (marker && !says(reader, marker, LOST_NAME))
			sample->ending = says(reader, marker, TRUNCATED_NAME) ? STACK_TRUNCATED
									      : STACK_INCOMPLETE;
		else
			*stack = add_stack(reader->profile, *stack, location);
	}
	return NULL;
}

/* Goes on where read_stack() has stopped. A waker may be followed by a holder, and that by none. */
static struct error *read_waker(struct pprof_reader *reader, size_t left, bool is_holder,
				u32 *index)
{
	const struct known_location *marker;
	struct sample stack = { 0 };
	const char *name;
	u32 holder = 0;
	bool is_lost;

	if (!left || reader->damaged)
		return NULL;
	marker = id_table_find(&reader->locations, reader->sample.locations.items[--left]);
	name = text_of(reader, marker->marker) + strlen(WAKER_PREFIX);
	TRY(read_stack(reader, &left, &stack, &is_lost));
	reader->damaged |= is_holder && left;
	TRY(read_waker(reader, left, true, &holder));
	*index = profile_add_waker(
		reader->profile,
		(struct waker){ intern_n(&reader->profile->strings, name, MAX(strlen(name), 1) - 1),
				stack.user_stack, stack.kernel_stack, holder, stack.ending,
				marker->waker_kind });
	return NULL;
}

struct error *read_pprof_sample(struct pprof_reader *reader, struct cursor *message)
{
	const u64_vec *values = &reader->sample.values;
	struct read_sample read = { 0 };
	struct sample *sample = &read.sample;
	bool is_lost = false;
	size_t left;

	pprof_unpack_sample(message, &reader->sample);
	reader->damaged |= message->failed || values->len != reader->types.len;
	left = reader->sample.locations.len;
	TRY(read_stack(reader, &left, sample, &is_lost));
	TRY(read_waker(reader, left, false, &sample->waker));
	read_labels(reader, &read);
	for (size_t i = 0; i < values->len && !reader->damaged; i++) {
		if (values->items[i] > INT64_MAX)
			return error_new(
				"it has negative values, so it is a difference of profiles; "
				"give profile diff the two that it was made from");
		if (reader->metric_of.items[i] == NO_METRIC)
			continue;
		sample->metric = reader->metric_of.items[i];
		sample->value = values->items[i];
		TRY(is_lost ? merge_lost(reader->merge, sample->metric, sample->value)
			    : merge_sample(reader->merge, &read));
	}
	return NULL;
}
