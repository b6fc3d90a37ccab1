/* The samples of a pprof file: their labels, stacks and wakers. */
#include "format/pprof_fields.h"
#include "parse/pprof_reader.h"
#include "pprof.pb-c.h"

static u32 read_task(struct pprof_reader *reader, const Pprof__Sample *sample)
{
	struct task task = { .comm = reader->program };

	for (size_t i = 0; i < sample->n_label; i++) {
		const Pprof__Label *label = sample->label[i];
		const char *key = text_of(reader, string_at(reader, label->key));
		string_id text = string_at(reader, label->str);

		if (!strcmp(key, "pid") || !strcmp(key, "tid"))
			*(*key == 'p' ? &task.pid : &task.tid) =
				text ? strtoul(text_of(reader, text), NULL, 10) : (u32)label->num;
		for (size_t j = 0; text && j < ARRAY_SIZE(task_labels); j++)
			if (!strcmp(key, task_labels[j].name))
				*string_member(&task, &task_labels[j]) = text;
	}
	return profile_add_task(reader->profile, task);
}

static enum sample_state read_state(struct pprof_reader *reader, const Pprof__Sample *sample)
{
	for (size_t i = 0; reader->is_ours && i < sample->n_label; i++) {
		const Pprof__Label *label = sample->label[i];

		if (!says(reader, string_at(reader, label->key), STATE_LABEL))
			continue;
		for (enum sample_state state = 0; state < SAMPLE_STATES; state++)
			if (says(reader, string_at(reader, label->str), state_name(state)))
				return state;
	}
	return STATE_RUNNING;
}

static void read_times(struct pprof_reader *reader, const Pprof__Sample *source,
		       struct read_sample *sample)
{
	for (size_t i = 0; reader->is_ours && i < source->n_label; i++) {
		const Pprof__Label *label = source->label[i];
		const char *key =
			label->num > 0 ? text_of(reader, string_at(reader, label->key)) : "";

		if (!strcmp(key, TIME_LABEL))
			sample->time_ns = (u64)label->num;
		for (size_t j = 0; *key && j < ARRAY_SIZE(wait_labels); j++)
			if (!strcmp(key, wait_labels[j].name))
				*number_member(&sample->waits, &wait_labels[j]) = (u64)label->num;
	}
}

static bool begins_waker(const struct known_location *location)
{
	return location->marker && location->waker_kind < WAKER_KINDS;
}

/*
 * Reads one task's stack, which ends at a waker's marker or at the leaf, from the first *@left
 * locations. Sets *is_lost for the sample that stands for the lost ones.
 */
static struct error *read_stack(struct pprof_reader *reader, const Pprof__Sample *source,
				size_t *left, struct sample *sample, bool *is_lost)
{
	u32 *stack = &sample->user_stack;

	for (u64 depth = 0; *left; --*left) {
		const struct known_location *location =
			table_find(&reader->locations, &source->location_id[*left - 1]);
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
		if (marker && says(reader, marker, LOST_NAME) && source->n_location_id == 1 &&
		    !source->n_label)
			*is_lost = true;
		else if (marker && !says(reader, marker, LOST_NAME))
			sample->ending = says(reader, marker, TRUNCATED_NAME) ? STACK_TRUNCATED
									      : STACK_INCOMPLETE;
		else
			*stack = profile_add_stack(reader->profile, *stack, location->index);
	}
	return NULL;
}

/* Goes on where read_stack() has stopped. A waker may be followed by a holder, and that by none. */
static struct error *read_waker(struct pprof_reader *reader, const Pprof__Sample *source,
				size_t left, bool is_holder, u32 *index)
{
	const struct known_location *marker;
	struct sample stack = { 0 };
	const char *name;
	u32 holder = 0;
	bool is_lost;

	if (!left || reader->damaged)
		return NULL;
	marker = table_find(&reader->locations, &source->location_id[--left]);
	name = text_of(reader, marker->marker) + strlen(WAKER_PREFIX);
	TRY(read_stack(reader, source, &left, &stack, &is_lost));
	reader->damaged |= is_holder && left;
	TRY(read_waker(reader, source, left, true, &holder));
	*index = profile_add_waker(
		reader->profile,
		(struct waker){ intern_n(&reader->profile->strings, name, MAX(strlen(name), 1) - 1),
				stack.user_stack, stack.kernel_stack, holder, stack.ending,
				marker->waker_kind });
	return NULL;
}

struct error *read_pprof_sample(struct pprof_reader *reader, const void *message)
{
	const Pprof__Sample *source = message;
	struct read_sample read = { .sample.state = read_state(reader, source) };
	struct sample *sample = &read.sample;
	size_t left = source->n_location_id;
	bool is_lost = false;

	reader->damaged |= source->n_value != reader->types.len;
	TRY(read_stack(reader, source, &left, sample, &is_lost));
	TRY(read_waker(reader, source, left, false, &sample->waker));
	read_times(reader, source, &read);
	if (!is_lost)
		sample->task = read_task(reader, source);
	for (size_t i = 0; i < source->n_value && !reader->damaged; i++) {
		if (source->value[i] < 0)
			return error_new(
				"it has negative values, so it is a difference of profiles; "
				"give profile diff the two that it was made from");
		if (reader->metric_of.items[i] == NO_METRIC)
			continue;
		sample->metric = reader->metric_of.items[i];
		sample->value = (u64)source->value[i];
		TRY(is_lost ? merge_lost(reader->merge, sample->metric, sample->value)
			    : merge_sample(reader->merge, &read));
	}
	return NULL;
}
