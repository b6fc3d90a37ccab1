/*
 * The samples of a pprof file: their stacks, labels and values. They are nearly all of a large
 * file, so they are put on the wire directly, which spares protobuf-c's two passes over each.
 */
#include "format/pprof_encoder.h"
#include "model/cgroup_owner.h"
#include "model/timeline.h"

#define BATCH 32

/* The labels that follow from a cgroup's path. */
struct owner_entry {
	string_id cgroup;
	u32 container_id, systemd_unit;
};

/* Where a task's labels are in @task_labels. */
struct task_entry {
	size_t start;
	u32 size;
	bool is_known;
};

struct sample_writer {
	struct encoder *encoder;
	const struct profile *profile;
	struct table owners;
	struct task_entry *tasks;
	byte_vec task_labels;
	/* Of the sample at hand: */
	struct chosen_stack chosen;
	u32_vec path; /* indexes of locations and markers */
	byte_vec numbers, labels, label, message;
};

static bool is_program(const struct profile *profile, const struct module *module)
{
	const char *name = basename(profile_string(profile, module->path));
	const char *ending = strstr(name, ".so");

	return module->kind == CODE_USER && *name && *name != '[' &&
	       !(ending && (!ending[3] || ending[3] == '.'));
}

static void learn_location(struct encoder *encoder, u32 index)
{
	const struct profile *profile = encoder->profile;
	u32 module = index < profile->locations.len ? profile_location(profile, index)->module : 0;

	vec_push(&encoder->locations, index);
	/* The format allows any ids, but Parca takes only 1 to n, in order. */
	encoder->known[index].id = encoder->locations.len;
	if (module && is_program(profile, profile_module(profile, module)))
		encoder->known[index].program = module;
}

static void push_location(struct sample_writer *writer, u32 index)
{
	vec_push(&writer->path, index);
}

static void push_stack(struct sample_writer *writer, u32 stack)
{
	for (; stack; stack = profile_stack(writer->profile, stack)->callers)
		push_location(writer, profile_stack(writer->profile, stack)->location);
}

static void push_marker(struct sample_writer *writer, u32 marker)
{
	push_location(writer, writer->profile->locations.len + marker);
}

static void push_stacks(struct sample_writer *writer, u32 user_stack, u32 kernel_stack,
			enum stack_ending ending)
{
	const struct pprof_part *part = writer->encoder->part;
	u32 user = part->no_user_stacks ? 0 : user_stack;

	if (part->column)
		choose_frames(writer->profile, user, part->column->frames, &writer->chosen);
	if (!part->no_kernel_stacks && !writer->chosen.is_only_script)
		push_stack(writer, kernel_stack);
	if (!part->column)
		push_stack(writer, user);
	vec_for_each(location, &writer->chosen.locations)
		push_location(writer, *location);
	if (ending != STACK_WHOLE && !part->no_user_stacks && !writer->chosen.is_only_script)
		push_marker(writer,
			    ending == STACK_TRUNCATED ? MARKER_TRUNCATED : MARKER_INCOMPLETE);
}

static void push_waker(struct sample_writer *writer, u32 index)
{
	const struct waker *waker = profile_waker(writer->profile, index);
	struct waker_marker marker = { waker->name, waker->kind };

	if (!index)
		return;
	push_waker(writer, waker->holder);
	push_stacks(writer, waker->user_stack, waker->kernel_stack, waker->ending);
	push_marker(writer, MARKERS + table_intern(&writer->encoder->waker_markers, &marker, NULL));
}

/* Returns false, and adds none, if it would say nothing. */
static bool begin_label(struct sample_writer *writer, const char *key, u32 text, u64 number)
{
	if (!text && !number)
		return false;
	writer->label.len = 0;
	wire_put_number(&writer->label, PPROF_LABEL_KEY, intern(&writer->encoder->strings, key));
	wire_put_number(&writer->label, text ? PPROF_LABEL_TEXT : PPROF_LABEL_NUMBER,
			text ?: number);
	return true;
}

static void add_text_label(struct sample_writer *writer, const char *key, u32 text)
{
	if (begin_label(writer, key, text, 0))
		wire_put_bytes(&writer->labels, PPROF_SAMPLE_LABEL, &writer->label);
}

static void add_number_label(struct sample_writer *writer, const char *key, u64 number,
			     const char *unit)
{
	if (!begin_label(writer, key, 0, number))
		return;
	if (*unit)
		wire_put_number(&writer->label, PPROF_LABEL_UNIT,
				intern(&writer->encoder->strings, unit));
	wire_put_bytes(&writer->labels, PPROF_SAMPLE_LABEL, &writer->label);
}

static void label_owner(struct sample_writer *writer, string_id cgroup)
{
	bool is_new;
	struct owner_entry *owner = table_insert(&writer->owners, &cgroup, &is_new);

	if (is_new) {
		const char *path = profile_string(writer->profile, cgroup);
		AUTO_FREE char *container_id = cgroup_container_id(path);
		AUTO_FREE char *systemd_unit = cgroup_systemd_unit(path);

		owner->container_id = add_text(writer->encoder, container_id ?: "");
		owner->systemd_unit = add_text(writer->encoder, systemd_unit ?: "");
	}
	add_text_label(writer, CONTAINER_LABEL, owner->container_id);
	add_text_label(writer, UNIT_LABEL, owner->systemd_unit);
}

/* These are the first of a sample's labels, and the same for all samples of the task. */
static void label_task(struct sample_writer *writer, u32 index)
{
	const struct task *task = profile_task(writer->profile, index);
	struct task_entry *entry = &writer->tasks[index];

	if (entry->is_known) {
		vec_append(&writer->labels, writer->task_labels.items + entry->start, entry->size);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(task_labels); i++)
		add_text_label(writer, task_labels[i].name,
			       add_string(writer->encoder, *string_member(task, &task_labels[i])));
	label_owner(writer, task->cgroup);
	add_number_label(writer, "pid", task->pid, "");
	add_number_label(writer, "tid", task->tid, "");
	*entry = (struct task_entry){ writer->task_labels.len, writer->labels.len, true };
	vec_append(&writer->task_labels, writer->labels.items, writer->labels.len);
}

static void label_state(struct sample_writer *writer, const struct sample *sample)
{
	const struct profile *profile = writer->profile;
	const char *metric = profile_string(profile, profile->metrics.items[sample->metric].name);

	if (sample->state != STATE_RUNNING || !strcmp(metric, WALL_METRIC))
		add_text_label(writer, STATE_LABEL,
			       intern(&writer->encoder->strings, state_name(sample->state)));
}

static void label_times(struct sample_writer *writer, u32 index)
{
	const struct profile *profile = writer->profile;
	struct waits waits = profile_waits(profile, index);
	u32 step = profile_sample(profile, index)->step;

	add_number_label(writer, TIME_LABEL, timeline_span(&profile->info.timeline, step).start_ns,
			 "");
	for (const struct named_number *label = wait_labels;
	     waits.longest && label < wait_labels + ARRAY_SIZE(wait_labels); label++)
		add_number_label(writer, label->name, *number_member(&waits, label), label->unit);
}

static int64_t scaled(u64 value, u64 scale)
{
	int64_t product;

	return __builtin_mul_overflow(value, scale, &product) ? INT64_MAX : product;
}

static void set_values(struct encoder *encoder, u32 metric_index, u64 value)
{
	const struct metric *metric = &encoder->profile->metrics.items[metric_index];
	int64_t *column = encoder->values.items + encoder->column_of.items[metric_index];

	memset(encoder->values.items, 0, encoder->values.len * sizeof(*column));
	column[0] = (int64_t)value;
	if (metric->period_ns && metric_is_cpu_samples(encoder->profile, metric))
		column[1] = scaled(value, metric->period_ns);
}

/* A repeated field, of the numbers that have been added. */
static void put_numbers(struct sample_writer *writer, enum pprof_sample_field field)
{
	if (writer->numbers.len)
		wire_put_bytes(&writer->message, field, &writer->numbers);
	writer->numbers.len = 0;
}

/* The program of a path is its outermost file that is no library. */
static void put_path(struct sample_writer *writer, u64 value)
{
	struct encoder *encoder = writer->encoder;
	u8 *next = vec_extend(&writer->numbers, writer->path.len * WIRE_LONGEST_VARINT);
	u32 program = 0;

	vec_for_each(index, &writer->path) {
		const struct known_location *known = &encoder->known[*index];

		if (!known->id)
			learn_location(encoder, *index);
		program = known->program ?: program;
		next = wire_write_varint(next, known->id);
	}
	writer->numbers.len = (size_t)(next - writer->numbers.items);
	put_numbers(writer, PPROF_SAMPLE_LOCATIONS);
	if (program)
		encoder->weight_of[program] += value;
}

/* Writes the path and the labels that have been pushed. */
static void put_sample(struct sample_writer *writer, u32 metric_index, u64 value)
{
	struct encoder *encoder = writer->encoder;
	byte_vec *message = &writer->message;

	if (encoder->part->column)
		encoder->values.items[0] = scaled(value, encoder->part->column->scale);
	else
		set_values(encoder, metric_index, value);
	put_path(writer, value);
	vec_for_each(each, &encoder->values)
		wire_put_varint(&writer->numbers, (u64)*each);
	put_numbers(writer, PPROF_SAMPLE_VALUES);
	vec_append(message, writer->labels.items, writer->labels.len);
	wire_put_bytes(encoder->out, PPROF_SAMPLE, message);
	writer->path.len = writer->labels.len = message->len = 0;
}

static void put_recorded_sample(struct sample_writer *writer, u32 index)
{
	const struct sample *sample = profile_sample(writer->profile, index);

	push_waker(writer, sample->waker);
	push_stacks(writer, sample->user_stack, sample->kernel_stack, sample->ending);
	if (!writer->encoder->part->column) {
		label_task(writer, sample->task);
		label_state(writer, sample);
		label_times(writer, index);
	}
	put_sample(writer, sample->metric, sample->value);
}

/* Samples come in no order. Walking several stacks side by side lets their cache misses overlap. */
static void prefetch(const struct sample_writer *writer, const u32 *samples, size_t count)
{
	const struct profile *profile = writer->profile;
	u32 stacks[BATCH], any = 1;

	for (size_t i = 0; i < count; i++) {
		const struct sample *sample = profile_sample(profile, samples[i]);

		stacks[i] = sample->user_stack;
		if (writer->tasks && writer->tasks[sample->task].size)
			__builtin_prefetch(writer->task_labels.items +
					   writer->tasks[sample->task].start);
	}
	while (any) {
		any = 0;
		for (size_t i = 0; i < count; i++) {
			const struct stack *stack = profile_stack(profile, stacks[i]);

			if (stacks[i])
				__builtin_prefetch(&writer->encoder->known[stack->location]);
			any |= stacks[i] = stack->callers;
			__builtin_prefetch(profile_stack(profile, stacks[i]));
		}
	}
}

void pprof_put_samples(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	const struct pprof_part *part = encoder->part;
	AUTO_FREE struct task_entry *tasks =
		part->column ? NULL : must_calloc(profile->tasks.len, sizeof(*tasks));
	struct sample_writer writer = { encoder, profile,
					TABLE_OF(struct owner_entry, container_id), tasks };

	for (size_t i = 0; i < part->sample_count; i++) {
		if (i % BATCH == 0)
			prefetch(&writer, part->samples + i, MIN(part->sample_count - i, BATCH));
		put_recorded_sample(&writer, part->samples[i]);
	}
	for (u32 i = 0; part->lost && i < profile->metrics.len; i++) {
		if (!profile->metrics.items[i].lost || (part->column && part->column->metric != i))
			continue;
		push_marker(&writer, MARKER_LOST);
		put_sample(&writer, i, profile->metrics.items[i].lost);
	}
	table_deinit(&writer.owners);
	vec_deinit(&writer.task_labels);
	vec_deinit(&writer.chosen.locations);
	vec_deinit(&writer.path);
	vec_deinit(&writer.numbers);
	vec_deinit(&writer.labels);
	vec_deinit(&writer.label);
	vec_deinit(&writer.message);
}
