#include "format/pprof.h"

#include <inttypes.h>

#include "base/gzip.h"
#include "base/io.h"
#include "format/format.h"
#include "format/pprof_fields.h"
#include "format/text.h"
#include "format/wire.h"
#include "model/cgroup_owner.h"
#include "model/timeline.h"
#include "pprof.pb-c.h"

/* Beside those: the container's ID, the unit, the pid, the tid, the state and the time. */
#define MAX_LABELS (ARRAY_SIZE(task_labels) + ARRAY_SIZE(wait_labels) + 6)
/* What pprof takes for the size of a page, on any machine. */
#define MAPPING_ALIGNMENT 4096

/* Locations that stand for no code. Their indexes follow those of the profile's. */
enum marker {
	MARKER_INCOMPLETE,
	MARKER_TRUNCATED,
	MARKER_LOST,
	MARKERS, /* then one for each name and kind of waker */
};

struct function_key {
	u32 name, system_name, filename;
};

struct waker_marker {
	string_id name;
	u32 kind;
};

struct mapping_entry {
	u32 module;
	string_id component;
	u64 limit;
};

/* The labels that follow from a cgroup's path. */
struct owner_entry {
	string_id cgroup;
	u32 container_id, systemd_unit;
};

struct encoder {
	const struct profile *profile;
	const struct pprof_part *part;
	byte_vec *out;
	struct interner strings;
	u32 *string_of;	   /* for each of the profile's; 0 until it is needed */
	u32 *id_of;	   /* for each location and marker; likewise */
	u32_vec locations; /* their indexes, in the order of their ids */
	struct table functions, mappings, owners, waker_markers;
	u32_vec column_of; /* for each metric, its first value */
	VEC(int64_t) values;
	u64_vec path;
	struct chosen_stack chosen;
	u64 *weight_of; /* for each module, the value of the samples whose program it is */
};

static void put_message(struct encoder *encoder, enum pprof_field field,
			const ProtobufCMessage *message)
{
	protobuf_c_message_pack(
		message,
		wire_put_room(encoder->out, field, protobuf_c_message_get_packed_size(message)));
}

/* Readers insist on UTF-8. */
static u32 add_text(struct encoder *encoder, const char *bytes)
{
	AUTO_FREE char *text = text_valid(bytes);

	return intern(&encoder->strings, text);
}

static u32 add_string(struct encoder *encoder, string_id id)
{
	if (id && !encoder->string_of[id])
		encoder->string_of[id] = add_text(encoder, profile_string(encoder->profile, id));
	return encoder->string_of[id];
}

static void put_value_type(struct encoder *encoder, enum pprof_field field, const char *type,
			   const char *unit)
{
	Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;

	message.type = add_text(encoder, type);
	message.unit = add_text(encoder, unit);
	put_message(encoder, field, &message.base);
	if (field == PPROF_SAMPLE_TYPE)
		vec_push(&encoder->values, 0);
}

/* CPU samples become the pair that Go writes, and that servers expect: a count, and its time. */
static void put_sample_types(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	vec_for_each(metric, &profile->metrics) {
		const char *name = profile_string(profile, metric->name);

		vec_push(&encoder->column_of, encoder->values.len);
		if (!metric_is_cpu_samples(profile, metric)) {
			const char *unit = profile_string(profile, metric->unit);

			put_value_type(encoder, PPROF_SAMPLE_TYPE, name,
				       strcmp(unit, UNIT_EVENTS) != 0 ? unit : "count");
		} else {
			put_value_type(encoder, PPROF_SAMPLE_TYPE, name = "samples", "count");
			if (metric->period_ns) {
				put_value_type(encoder, PPROF_SAMPLE_TYPE, name = "cpu",
					       "nanoseconds");
				put_value_type(encoder, PPROF_PERIOD_TYPE, "cpu", "nanoseconds");
				wire_put_number(encoder->out, PPROF_PERIOD, metric->period_ns);
			}
		}
		if (metric == profile->metrics.items)
			wire_put_number(encoder->out, PPROF_DEFAULT_SAMPLE_TYPE,
					add_text(encoder, name));
	}
}

static void put_column_type(struct encoder *encoder, const struct pprof_column *column)
{
	put_value_type(encoder, PPROF_SAMPLE_TYPE, column->type, column->unit);
	put_value_type(encoder, PPROF_PERIOD_TYPE, column->type, column->unit);
	wire_put_number(encoder->out, PPROF_PERIOD, column->scale);
}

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

/* Readers take the first mapping for the program. If there is none, it is an empty one. */
static void add_first_mapping(struct encoder *encoder)
{
	struct mapping_entry hottest = { 0 };

	for (u32 i = 0; i < encoder->profile->modules.len; i++)
		if (encoder->weight_of[i] > encoder->weight_of[hottest.module])
			hottest.module = i;
	table_intern(&encoder->mappings, &hottest, NULL);
}

static void put_samples(struct encoder *encoder)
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

static Pprof__Line make_line(struct encoder *encoder, struct function_key key, u32 number)
{
	Pprof__Line line = PPROF__LINE__INIT;

	line.function_id = table_intern(&encoder->functions, &key, NULL) + 1ULL;
	line.line = number;
	return line;
}

static u64 linked_address(const struct profile *profile, const struct location *location)
{
	const struct module *module = profile_module(profile, location->module);

	return location->address - module->code_offset + module->code_address;
}

static u64 add_mapping(struct encoder *encoder, const struct location *location)
{
	struct mapping_entry key = { location->module,
				     profile_frame(encoder->profile, location->frame)->component };
	struct mapping_entry *entry;
	u32 index;

	if (!location->module)
		return 0;
	index = table_intern(&encoder->mappings, &key, NULL);
	entry = table_at(&encoder->mappings, index);
	entry->limit = MAX(entry->limit, linked_address(encoder->profile, location) + 1);
	return index + 1ULL;
}

static struct function_key marker_function(struct encoder *encoder, u32 marker)
{
	static const char *const names[] = { INCOMPLETE_NAME, TRUNCATED_NAME, LOST_NAME };
	const struct waker_marker *waker;
	AUTO_FREE char *name = NULL;

	if (marker < MARKERS)
		return (struct function_key){ add_text(encoder, names[marker]) };
	waker = table_at(&encoder->waker_markers, marker - MARKERS);
	name = must_asprintf(WAKER_PREFIX "%s]", profile_string(encoder->profile, waker->name));
	return (struct function_key){ add_text(encoder, name),
				      add_text(encoder, waker_kind_name(waker->kind)) };
}

static void put_location(struct encoder *encoder, u32 index)
{
	const struct profile *profile = encoder->profile;
	Pprof__Location message = PPROF__LOCATION__INIT;
	VEC(Pprof__Line *) pointers = { 0 };
	VEC(Pprof__Line) lines = { 0 };

	message.id = encoder->id_of[index];
	if (index >= profile->locations.len) {
		struct function_key key = marker_function(encoder, index - profile->locations.len);

		vec_push(&lines, make_line(encoder, key, 0));
	} else {
		const struct location *location = profile_location(profile, index);

		message.address = linked_address(profile, location);
		message.mapping_id = add_mapping(encoder, location);
		for (u32 at = location->frame; at; at = profile_frame(profile, at)->inlined_into) {
			const struct frame *frame = profile_frame(profile, at);
			struct function_key key = { add_string(encoder, frame->name),
						    add_string(encoder, frame->symbol),
						    add_string(encoder, frame->file) };

			vec_push(&lines, make_line(encoder, key, frame->line));
		}
	}
	vec_for_each(line, &lines)
		vec_push(&pointers, line);
	message.n_line = pointers.len;
	message.line = pointers.items;
	put_message(encoder, PPROF_LOCATION, &message.base);
	vec_deinit(&lines);
	vec_deinit(&pointers);
}

static void put_function(struct encoder *encoder, u32 index)
{
	const struct function_key *key = table_at(&encoder->functions, index);
	Pprof__Function message = PPROF__FUNCTION__INIT;

	message.id = index + 1ULL;
	message.name = key->name;
	message.system_name = key->system_name;
	message.filename = key->filename;
	put_message(encoder, PPROF_FUNCTION, &message.base);
}

/*
 * A file's locations serve all processes, so it is as if loaded where it was linked for. Go 1.19
 * takes addresses as they are, and later ones take the start for the first page of code.
 */
static void put_mapping(struct encoder *encoder, u32 index)
{
	const struct mapping_entry *entry = table_at(&encoder->mappings, index);
	const struct module *module = profile_module(encoder->profile, entry->module);
	AUTO_FREE char *path = must_asprintf(
		"%s%s%s", profile_string(encoder->profile, module->path),
		entry->component ? "/" : "", profile_string(encoder->profile, entry->component));
	u64 into_page = MIN(module->code_address % MAPPING_ALIGNMENT, module->code_offset);
	Pprof__Mapping message = PPROF__MAPPING__INIT;

	message.id = index + 1ULL;
	message.memory_start = module->code_address - into_page;
	message.memory_limit = MAX(entry->limit, message.memory_start);
	message.file_offset = module->code_offset - into_page;
	message.filename = add_text(encoder, path);
	message.build_id = add_string(encoder, module->build_id);
	/* These tell a reader that the names are final, and need no binary. */
	message.has_functions = message.has_filenames = true;
	message.has_line_numbers = message.has_inline_frames = true;
	put_message(encoder, PPROF_MAPPING, &message.base);
}

static void put_comment(struct encoder *encoder, char *comment)
{
	wire_put_number(encoder->out, PPROF_COMMENT, add_text(encoder, comment));
	free(comment);
}

static void put_extent(struct encoder *encoder)
{
	const struct run_info *info = &encoder->profile->info;
	struct runs runs = info->runs;

	if (info->extent != EXTENT_UNKNOWN)
		put_comment(encoder, must_asprintf(EXTENT_COMMENT "%s", extent_name(info->extent)));
	/* The kernel's account is of all the samples. */
	if (encoder->part->sample_count != encoder->profile->samples.len)
		runs.cpu_ns = runs.deviation_ns = 0;
	if (!runs.count)
		return;
	put_comment(encoder, must_asprintf(RUNS_COMMENT "%u" RUNS_STATUS "%u" RUNS_CPU
							"%" PRIu64 RUNS_DEVIATION
							"%" PRIu64 RUNS_START "%" PRIu64,
					   runs.count, runs.status, runs.cpu_ns, runs.deviation_ns,
					   info->start_ns));
}

static void put_interpreters(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	table_for_each(const struct mapping_entry, entry, &encoder->mappings) {
		const struct module *module = profile_module(profile, entry->module);

		if (module->language && !is_script_module(module))
			put_comment(encoder, must_asprintf(INTERPRETER_COMMENT "%s: %s",
							   language_facts(module->language)->name,
							   profile_string(profile, module->path)));
	}
}

static void put_info(struct encoder *encoder)
{
	const struct run_info *info = &encoder->profile->info;
	const struct pprof_column *column = encoder->part->column;

	wire_put_number(encoder->out, PPROF_TIME, column ? column->start_ns : info->start_ns);
	wire_put_number(encoder->out, PPROF_DURATION, info->duration_ns);
	if (column)
		return;
	put_comment(encoder, must_asprintf(FORMAT_COMMENT "%d", encoder->waker_markers.len
									? FORMAT_VERSION
									: VERSION_WITHOUT_WAKERS));
	if (info->timeline.step_ns)
		put_comment(encoder,
			    must_asprintf(TIMELINE_COMMENT "%" PRIu64 TIMELINE_START
							   "%" PRIu64 TIMELINE_END "%" PRIu64,
					  info->timeline.step_ns, info->timeline.start_ns,
					  info->timeline.end_ns));
	if (info->cpus)
		put_comment(encoder, must_asprintf(CPUS_COMMENT "%u", info->cpus));
	put_extent(encoder);
	put_interpreters(encoder);
	for (size_t i = 0; i < ARRAY_SIZE(info_comments); i++) {
		string_id text = *string_member(info, &info_comments[i]);

		if (text)
			put_comment(encoder, must_asprintf("%s%s", info_comments[i].name,
							   profile_string(encoder->profile, text)));
	}
}

void pprof_encode(const struct profile *profile, const struct pprof_part *part, byte_vec *out)
{
	AUTO_FREE u32 *string_of = must_calloc(interner_count(&profile->strings), sizeof(u32));
	AUTO_FREE u32 *id_of =
		must_calloc(profile->locations.len + MARKERS + profile->wakers.len, sizeof(u32));
	AUTO_FREE u64 *weight_of = must_calloc(profile->modules.len, sizeof(u64));
	struct encoder encoder = {
		profile,
		part,
		out,
		.string_of = string_of,
		.id_of = id_of,
		.weight_of = weight_of,
		.functions = SET_OF(struct function_key),
		.waker_markers = SET_OF(struct waker_marker),
		.mappings = TABLE_OF(struct mapping_entry, limit),
		.owners = TABLE_OF(struct owner_entry, container_id),
	};

	interner_init(&encoder.strings);
	if (part->column)
		put_column_type(&encoder, part->column);
	else
		put_sample_types(&encoder);
	put_samples(&encoder);
	add_first_mapping(&encoder);
	vec_for_each(index, &encoder.locations)
		put_location(&encoder, *index);
	for (u32 i = 0; i < encoder.functions.len; i++)
		put_function(&encoder, i);
	for (u32 i = 0; i < encoder.mappings.len; i++)
		put_mapping(&encoder, i);
	put_info(&encoder);
	for (u32 i = 0; i < interner_count(&encoder.strings); i++)
		wire_put_string(out, PPROF_STRING, interned(&encoder.strings, i));

	interner_deinit(&encoder.strings);
	table_deinit(&encoder.functions);
	table_deinit(&encoder.mappings);
	table_deinit(&encoder.owners);
	table_deinit(&encoder.waker_markers);
	vec_deinit(&encoder.locations);
	vec_deinit(&encoder.column_of);
	vec_deinit(&encoder.values);
	vec_deinit(&encoder.path);
	vec_deinit(&encoder.chosen.locations);
}

void pprof_pack(const struct profile *profile, byte_vec *out)
{
	AUTO_FREE u32 *samples = must_calloc(profile->samples.len, sizeof(*samples));
	AUTO_BYTES byte_vec message = { 0 };

	for (u32 i = 0; i < profile->samples.len; i++)
		samples[i] = i;
	pprof_encode(profile, &(struct pprof_part){ samples, profile->samples.len, true },
		     &message);
	gzip_pack(&message, out);
}

/* The options that choose samples apply to a saved profile; those that only dress them do not. */
static struct error *select_samples(const struct profile *profile, struct view_options options,
				    u32_vec *samples, bool *lost)
{
	AUTO_FREE bool *chosen = NULL;

	if (!options.focus && !options.ignore) {
		for (u32 i = 0; i < profile->samples.len; i++)
			vec_push(samples, i);
		*lost = true;
		return NULL;
	}
	chosen = must_calloc(profile->samples.len + 1, sizeof(*chosen));
	vec_for_each(metric, &profile->metrics) {
		AUTO_VIEW struct view view = { 0 };
		struct view_sample sample;

		options.metric = profile_string(profile, metric->name);
		TRY(view_init(&view, profile, &options));
		for (u32 i = 0; i < view_size(&view); i++)
			chosen[i] |= view_get(&view, i, &sample);
	}
	for (u32 i = 0; i < profile->samples.len; i++)
		if (chosen[i])
			vec_push(samples, i);
	*lost = chosen[profile->samples.len];
	return NULL;
}

struct error *pprof_write(FILE *out, const struct profile *profile,
			  const struct format_options *options)
{
	struct pprof_part part = { .no_user_stacks = options->view.no_user_stacks,
				   .no_kernel_stacks = options->view.no_kernel_stacks };
	AUTO_BYTES byte_vec message = { 0 };
	AUTO_BYTES byte_vec packed = { 0 };
	u32_vec samples = { 0 };

	TRY(select_samples(profile, options->view, &samples, &part.lost));
	part.samples = samples.items;
	part.sample_count = samples.len;
	pprof_encode(profile, &part, &message);
	vec_deinit(&samples);
	gzip_pack(&message, &packed);
	fwrite(packed.items, 1, packed.len, out);
	return NULL;
}
