/* The samples of a pprof file: their stacks, labels and values. */
#include "format/pprof_encoder.h"
#include "model/cgroup_owner.h"
#include "model/timeline.h"

/* Beside those: the container's ID, the unit, the pid, the tid, the state and the time. */
#define MAX_LABELS (ARRAY_SIZE(task_labels) + ARRAY_SIZE(wait_labels) + 6)

/* The format allows any ids, but Parca takes only 1 to n, in order. */
static void push_location(struct encoder *encoder, u32 index)
{
	if (!encoder->id_of[index]) {
		vec_push(&encoder->locations, index);
		encoder->id_of[index] = encoder->locations.len;
	}
	vec_push(&encoder->path, encoder->id_of[index]);
}

static void push_stack(struct encoder *encoder, u32 stack)
{
	for (; stack; stack = profile_stack(encoder->profile, stack)->callers)
		push_location(encoder, profile_stack(encoder->profile, stack)->location);
}

static void push_marker(struct encoder *encoder, u32 marker)
{
	push_location(encoder, encoder->profile->locations.len + marker);
}

static void push_stacks(struct encoder *encoder, u32 user_stack, u32 kernel_stack,
			enum stack_ending ending)
{
	const struct pprof_part *part = encoder->part;
	u32 user = part->no_user_stacks ? 0 : user_stack;

	if (part->column)
		choose_frames(encoder->profile, user, part->column->frames, &encoder->chosen);
	if (!part->no_kernel_stacks && !encoder->chosen.is_only_script)
		push_stack(encoder, kernel_stack);
	if (!part->column)
		push_stack(encoder, user);
	vec_for_each(location, &encoder->chosen.locations)
		push_location(encoder, *location);
	if (ending != STACK_WHOLE && !part->no_user_stacks && !encoder->chosen.is_only_script)
		push_marker(encoder,
			    ending == STACK_TRUNCATED ? MARKER_TRUNCATED : MARKER_INCOMPLETE);
}

static void push_waker(struct encoder *encoder, u32 index)
{
	const struct waker *waker = profile_waker(encoder->profile, index);
	struct waker_marker marker = { waker->name, waker->kind };

	if (!index)
		return;
	push_waker(encoder, waker->holder);
	push_stacks(encoder, waker->user_stack, waker->kernel_stack, waker->ending);
	push_marker(encoder, MARKERS + table_intern(&encoder->waker_markers, &marker, NULL));
}

struct labels {
	Pprof__Label items[MAX_LABELS], *pointers[MAX_LABELS];
	size_t count;
};

static void add_label(struct encoder *encoder, struct labels *labels, const char *key, u32 text,
		      u64 number)
{
	Pprof__Label *label = &labels->items[labels->count];

	if (!text && !number)
		return;
	pprof__label__init(label);
	label->key = intern(&encoder->strings, key);
	label->str = text;
	label->num = (int64_t)number;
	labels->pointers[labels->count++] = label;
}

static void label_owner(struct encoder *encoder, struct labels *labels, string_id cgroup)
{
	bool is_new;
	struct owner_entry *owner = table_insert(&encoder->owners, &cgroup, &is_new);

	if (is_new) {
		const char *path = profile_string(encoder->profile, cgroup);
		AUTO_FREE char *container_id = cgroup_container_id(path);
		AUTO_FREE char *systemd_unit = cgroup_systemd_unit(path);

		owner->container_id = add_text(encoder, container_id ?: "");
		owner->systemd_unit = add_text(encoder, systemd_unit ?: "");
	}
	add_label(encoder, labels, CONTAINER_LABEL, owner->container_id, 0);
	add_label(encoder, labels, UNIT_LABEL, owner->systemd_unit, 0);
}

static void label_task(struct encoder *encoder, struct labels *labels, const struct task *task)
{
	for (size_t i = 0; i < ARRAY_SIZE(task_labels); i++)
		add_label(encoder, labels, task_labels[i].name,
			  add_string(encoder, *string_member(task, &task_labels[i])), 0);
	label_owner(encoder, labels, task->cgroup);
	add_label(encoder, labels, "pid", 0, task->pid);
	add_label(encoder, labels, "tid", 0, task->tid);
}

static void label_state(struct encoder *encoder, struct labels *labels, const struct sample *sample)
{
	const struct profile *profile = encoder->profile;
	const char *metric = profile_string(profile, profile->metrics.items[sample->metric].name);

	if (sample->state != STATE_RUNNING || !strcmp(metric, WALL_METRIC))
		add_label(encoder, labels, STATE_LABEL,
			  intern(&encoder->strings, state_name(sample->state)), 0);
}

static void label_times(struct encoder *encoder, struct labels *labels, u32 index)
{
	const struct profile *profile = encoder->profile;
	struct waits waits = profile_waits(profile, index);

	add_label(encoder, labels, TIME_LABEL, 0,
		  timeline_span(&profile->info.timeline, profile_sample(profile, index)->step)
			  .start_ns);
	for (const struct named_number *label = wait_labels;
	     waits.longest && label < wait_labels + ARRAY_SIZE(wait_labels); label++) {
		if (!*number_member(&waits, label))
			continue;
		add_label(encoder, labels, label->name, 0, *number_member(&waits, label));
		labels->items[labels->count - 1].num_unit = intern(&encoder->strings, label->unit);
	}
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

/* Writes the path that has been pushed. */
static void put_sample(struct encoder *encoder, u32 metric_index, u64 value, struct labels *labels)
{
	Pprof__Sample message = PPROF__SAMPLE__INIT;

	if (encoder->part->column)
		encoder->values.items[0] = scaled(value, encoder->part->column->scale);
	else
		set_values(encoder, metric_index, value);
	message.n_location_id = encoder->path.len;
	message.location_id = encoder->path.items;
	message.n_value = encoder->values.len;
	message.value = encoder->values.items;
	message.n_label = labels->count;
	message.label = labels->pointers;
	put_message(encoder, PPROF_SAMPLE, &message.base);
	encoder->path.len = labels->count = 0;
}

static bool is_program(const struct profile *profile, const struct module *module)
{
	const char *name = basename(profile_string(profile, module->path));
	const char *ending = strstr(name, ".so");

	return module->kind == CODE_USER && *name && *name != '[' &&
	       !(ending && (!ending[3] || ending[3] == '.'));
}

/* The program of the path that has been pushed is its outermost file that is no library. */
static void weigh_program(struct encoder *encoder, u64 value)
{
	const struct profile *profile = encoder->profile;

	for (size_t i = encoder->path.len; i-- > 0;) {
		u32 location = encoder->locations.items[encoder->path.items[i] - 1];
		u32 module = location < profile->locations.len
				     ? profile_location(profile, location)->module
				     : 0;

		if (module && is_program(profile, profile_module(profile, module))) {
			encoder->weight_of[module] += value;
			return;
		}
	}
}

void pprof_put_samples(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	const struct pprof_part *part = encoder->part;
	struct labels labels = { 0 };

	for (size_t i = 0; i < part->sample_count; i++) {
		const struct sample *sample = table_at(&profile->samples, part->samples[i]);

		push_waker(encoder, sample->waker);
		push_stacks(encoder, sample->user_stack, sample->kernel_stack, sample->ending);
		weigh_program(encoder, sample->value);
		if (!part->column) {
			label_task(encoder, &labels, profile_task(profile, sample->task));
			label_state(encoder, &labels, sample);
			label_times(encoder, &labels, part->samples[i]);
		}
		put_sample(encoder, sample->metric, sample->value, &labels);
	}
	for (u32 i = 0; part->lost && i < profile->metrics.len; i++) {
		if (!profile->metrics.items[i].lost || (part->column && part->column->metric != i))
			continue;
		push_marker(encoder, MARKER_LOST);
		put_sample(encoder, i, profile->metrics.items[i].lost, &labels);
	}
}
