/* pprof files, ours and other tools'. Fields come in any order, so each kind gets a pass. */
#include <inttypes.h>

#include "base/prefix.h"
#include "format/pprof_fields.h"
#include "format/wire.h"
#include "parse/readers.h"
#include "pprof.pb-c.h"

#define NO_METRIC	 UINT32_MAX
#define MAX_MESSAGE_SIZE (16 * MIB)

struct known_function {
	u64 id;
	string_id name, symbol, file;
};

struct known_mapping {
	u64 id;
	u64 bias; /* an address less its file offset */
	u32 module;
	string_id component;
};

struct known_interpreter {
	string_id path;
	enum language language;
};

struct known_location {
	u64 id;
	u32 index;
	u32 depth;	  /* its frames */
	string_id marker; /* the name, if it stands for no code */
	u32 waker_kind;	  /* of a waker's marker */
	bool in_kernel;
};

struct pprof_reader {
	struct merge *merge;
	struct profile *profile;
	struct cursor bytes;
	bool damaged, is_ours, has_extent;
	u32_vec strings;
	struct run_info info;
	VEC(struct metric) types;
	u32_vec metric_of; /* for each sample type */
	struct metric period_type;
	string_id default_type;
	string_id program; /* stands in for the comm that other tools' samples lack */
	struct table functions, mappings, locations, interpreters;
	struct arena scratch; /* for the message at hand */
};

typedef struct error *field_reader(struct pprof_reader *reader, const void *message);

bool is_pprof(struct cursor bytes)
{
	struct wire_field field;

	/* Every profile has a string table, and that starts with the empty string. */
	while (wire_next(&bytes, &field) && field.number < 32)
		if (field.number == PPROF_STRING)
			return field.type == WIRE_BYTES && !cursor_left(&field.bytes);
	return false;
}

struct time_span pprof_span(struct cursor bytes)
{
	u64 start = 0, duration = 0;
	struct wire_field field;

	while (wire_next(&bytes, &field)) {
		if (field.number == PPROF_TIME && field.value <= INT64_MAX)
			start = field.value;
		else if (field.number == PPROF_DURATION && field.value <= INT64_MAX)
			duration = field.value;
	}
	return (struct time_span){ start, start + duration };
}

bool pprof_has_timeline(struct cursor bytes)
{
	struct wire_field field;

	while (wire_next(&bytes, &field))
		if (field.number == PPROF_STRING && cursor_accept(&field.bytes, TIMELINE_COMMENT))
			return true;
	return false;
}

static string_id string_at(struct pprof_reader *reader, u64 index)
{
	reader->damaged |= index >= reader->strings.len;
	return index < reader->strings.len ? reader->strings.items[index] : 0;
}

static const char *text_of(const struct pprof_reader *reader, string_id id)
{
	return profile_string(reader->profile, id);
}

static bool says(const struct pprof_reader *reader, string_id id, const char *text)
{
	return !strcmp(text_of(reader, id), text);
}

static void *scratch_alloc(void *arena, size_t size)
{
	return arena_alloc(arena, size);
}

static void scratch_free(void *arena, void *pointer)
{
	(void)arena;
	(void)pointer;
}

static struct error *read_messages(struct pprof_reader *reader, enum pprof_field number,
				   const ProtobufCMessageDescriptor *type, field_reader *read)
{
	ProtobufCAllocator allocator = { scratch_alloc, scratch_free, &reader->scratch };
	struct cursor bytes = reader->bytes;
	struct wire_field field;

	while (!reader->damaged && wire_next(&bytes, &field)) {
		const ProtobufCMessage *message = NULL;

		if (field.number != number)
			continue;
		arena_reset(&reader->scratch);
		if (cursor_left(&field.bytes) > MAX_MESSAGE_SIZE)
			return error_new("one %s in it is larger than the limit of %zu MiB; "
					 "record it with shallower stacks or fewer labels",
					 number == PPROF_SAMPLE ? "sample" : "entry",
					 MAX_MESSAGE_SIZE / MIB);
		if (field.type == WIRE_BYTES)
			message = protobuf_c_message_unpack(
				type, &allocator, cursor_left(&field.bytes), field.bytes.at);
		if (message)
			TRY(read(reader, message));
		reader->damaged |= !message;
	}
	if (reader->damaged || bytes.failed)
		return error_new("it is a damaged pprof file; copy or record it again");
	return NULL;
}

static void read_strings(struct pprof_reader *reader)
{
	struct cursor bytes = reader->bytes;
	struct wire_field field;

	while (wire_next(&bytes, &field))
		if (field.number == PPROF_STRING)
			vec_push(&reader->strings,
				 intern_n(&reader->profile->strings, (const char *)field.bytes.at,
					  cursor_left(&field.bytes)));
	reader->damaged |= bytes.failed;
}

static void read_extent(struct pprof_reader *reader, const char *name)
{
	enum extent extent = 0;

	while (extent < EXTENT_UNKNOWN && strcmp(name, extent_name(extent)) != 0)
		extent++;
	reader->info.extent =
		reader->has_extent ? extent_of_both(reader->info.extent, extent) : extent;
	reader->has_extent = true;
}

static u64 number_after(struct cursor *text, const char *words)
{
	text->failed |= !cursor_accept(text, words);
	return cursor_number(text, 10);
}

static void read_runs(struct pprof_reader *reader, struct cursor text)
{
	struct runs runs = { .count = cursor_number(&text, 10) };

	runs.status = number_after(&text, RUNS_STATUS);
	runs.cpu_ns = number_after(&text, RUNS_CPU);
	runs.deviation_ns = number_after(&text, RUNS_DEVIATION);
	reader->damaged |= text.failed;
	runs_add(&reader->info.runs, &runs);
}

/* Go's pprof keeps the comment of each file that it merges. */
static void read_timeline(struct pprof_reader *reader, struct cursor text)
{
	struct timeline *all = &reader->info.timeline;
	u64 step = cursor_number(&text, 10), start = number_after(&text, TIMELINE_START);
	u64 end = number_after(&text, TIMELINE_END);

	if (text.failed || !step || step > INT64_MAX || start >= end || end > INT64_MAX)
		reader->damaged = true;
	else
		*all = (struct timeline){ all->step_ns ? MIN(all->start_ns, start) : start,
					  MAX(all->end_ns, end), MAX(all->step_ns, step) };
}

static void read_interpreter(struct pprof_reader *reader, struct cursor text)
{
	for (enum language language = LANGUAGE_NONE + 1; language < LANGUAGES; language++) {
		struct cursor rest = text;
		struct known_interpreter known = { 0, language };

		if (!cursor_accept(&rest, language_facts(language)->name) ||
		    !cursor_accept(&rest, ": "))
			continue;
		known.path = intern_n(&reader->profile->strings, (const char *)rest.at,
				      cursor_left(&rest));
		*(struct known_interpreter *)table_insert(&reader->interpreters, &known, NULL) =
			known;
	}
}

static struct error *read_comment(struct pprof_reader *reader, u64 index)
{
	const char *text = text_of(reader, string_at(reader, index));
	struct cursor comment = cursor_over(text, strlen(text));

	if (cursor_accept(&comment, FORMAT_COMMENT)) {
		reader->is_ours = true;
		if (cursor_number(&comment, 10) > FORMAT_VERSION)
			return error_new("a later release of profile wrote it; upgrade this one");
	} else if (cursor_accept(&comment, CPUS_COMMENT)) {
		reader->info.cpus = cursor_number(&comment, 10);
	} else if (reader->is_ours && cursor_accept(&comment, EXTENT_COMMENT)) {
		read_extent(reader, text + strlen(EXTENT_COMMENT));
	} else if (reader->is_ours && cursor_accept(&comment, RUNS_COMMENT)) {
		read_runs(reader, comment);
	} else if (reader->is_ours && cursor_accept(&comment, TIMELINE_COMMENT)) {
		read_timeline(reader, comment);
	} else if (reader->is_ours && cursor_accept(&comment, INTERPRETER_COMMENT)) {
		read_interpreter(reader, comment);
	}
	for (size_t i = 0; reader->is_ours && i < ARRAY_SIZE(info_comments); i++)
		if (starts_with(text, info_comments[i].name))
			*string_member(&reader->info, &info_comments[i]) = profile_intern(
				reader->profile, text + strlen(info_comments[i].name));
	return NULL;
}

static struct error *read_header(struct pprof_reader *reader)
{
	struct time_span span = pprof_span(reader->bytes);
	struct cursor bytes = reader->bytes;
	struct wire_field field;

	reader->info.extent = EXTENT_UNKNOWN;
	reader->info.start_ns = span.start_ns;
	reader->info.duration_ns = span.end_ns - span.start_ns;
	while (wire_next(&bytes, &field)) {
		if (field.number == PPROF_PERIOD && field.value <= INT64_MAX)
			reader->period_type.period_ns = field.value;
		else if (field.number == PPROF_DEFAULT_SAMPLE_TYPE)
			reader->default_type = string_at(reader, field.value);
		else if (field.number == PPROF_COMMENT && field.type == WIRE_VARINT)
			TRY(read_comment(reader, field.value));
		while (field.number == PPROF_COMMENT && cursor_left(&field.bytes)) /* packed */
			TRY(read_comment(reader, cursor_uleb(&field.bytes)));
	}
	return NULL;
}

static struct error *read_sample_type(struct pprof_reader *reader, const void *message)
{
	const Pprof__ValueType *type = message;

	if (reader->types.len == MAX_INPUT_METRICS)
		return error_new("it has more than the limit of %d sample types",
				 MAX_INPUT_METRICS);
	vec_push(&reader->types, { string_at(reader, type->type), string_at(reader, type->unit) });
	return NULL;
}

static struct error *read_period_type(struct pprof_reader *reader, const void *message)
{
	const Pprof__ValueType *type = message;

	reader->period_type.name = string_at(reader, type->type);
	reader->period_type.unit = string_at(reader, type->unit);
	return NULL;
}

static bool is_cpu_time(const struct pprof_reader *reader, const struct metric *type)
{
	return says(reader, type->name, "cpu") && says(reader, type->unit, "nanoseconds");
}

static bool is_sample_count(const struct pprof_reader *reader, const struct metric *type)
{
	return says(reader, type->name, "samples") && says(reader, type->unit, "count");
}

static struct metric metric_of_type(struct pprof_reader *reader, struct metric type)
{
	const struct metric *period = &reader->period_type;

	if (is_sample_count(reader, &type) && (!period->name || is_cpu_time(reader, period)))
		return (struct metric){ profile_intern(reader->profile, CPU_METRIC),
					profile_intern(reader->profile, UNIT_SAMPLES),
					period->name ? period->period_ns : 0 };
	if (is_cpu_time(reader, &type) ||
	    (says(reader, type.name, CPU_METRIC) && says(reader, type.unit, "nanoseconds")))
		type.period_ns = 1;
	if (says(reader, type.unit, "count"))
		type.unit = profile_intern(reader->profile, UNIT_EVENTS);
	return type;
}

/* Of the pair (samples, cpu) the count is enough. The file's default type becomes the first. */
static struct error *choose_metrics(struct pprof_reader *reader)
{
	struct metric metrics[MAX_INPUT_METRICS];
	u32 count = 0, first = 0;
	bool has_default = false;

	if (!reader->types.len)
		return error_new("it is a pprof file without sample types, so it measures nothing");
	vec_for_each(type, &reader->types) {
		bool is_derived = count && is_cpu_time(reader, type) &&
				  metrics[count - 1].period_ns && is_sample_count(reader, type - 1);

		vec_push(&reader->metric_of, is_derived ? NO_METRIC : count);
		if (!is_derived)
			metrics[count++] = metric_of_type(reader, *type);
		if (!has_default) /* then it is the last */
			first = count - 1;
		has_default |= type->name == reader->default_type;
	}
	vec_for_each(metric, &reader->metric_of)
		if (*metric == first || *metric == 0)
			*metric = first - *metric;
	if (first) {
		struct metric displaced = metrics[0];

		metrics[0] = metrics[first];
		metrics[first] = displaced;
	}
	return merge_begin(reader->merge, &reader->info, metrics, count);
}

static struct error *read_function(struct pprof_reader *reader, const void *message)
{
	const Pprof__Function *function = message;
	struct known_function *known = table_insert(&reader->functions, &function->id, NULL);

	known->symbol = string_at(reader, function->system_name);
	known->name = string_at(reader, function->name) ?: known->symbol;
	known->file = string_at(reader, function->filename);
	if (!known->symbol && !is_stand_in_name(text_of(reader, known->name)))
		known->symbol = known->name;
	return NULL;
}

static enum language language_of_module(const char *path)
{
	for (enum language language = LANGUAGE_NONE + 1; language < LANGUAGES; language++)
		if (!strcmp(path, language_facts(language)->module))
			return language;
	return LANGUAGE_NONE;
}

static struct error *read_mapping(struct pprof_reader *reader, const void *message)
{
	const Pprof__Mapping *mapping = message;
	struct known_mapping *known = table_insert(&reader->mappings, &mapping->id, NULL);
	struct module module = { .path = string_at(reader, mapping->filename),
				 .build_id = string_at(reader, mapping->build_id) };
	const char *path = text_of(reader, module.path), *slash = strchr(path, '/');
	const struct known_interpreter *interpreter =
		table_find(&reader->interpreters, &module.path);

	if (starts_with(path, "[kernel")) {
		module.kind = CODE_KERNEL;
		module.path = profile_intern(reader->profile, KERNEL_MODULE);
		known->component = slash ? profile_intern(reader->profile, slash + 1) : 0;
	} else if (!strcmp(path, JIT_MODULE) || language_of_module(path)) {
		module.kind = CODE_JIT;
		module.language = language_of_module(path);
	} else if (interpreter) {
		module.language = interpreter->language;
	} else if (reader->mappings.len == 1 && !reader->is_ours) {
		reader->program = profile_intern(reader->profile, basename(path));
	}
	module.instance = module.build_id;
	known->module = profile_add_module(reader->profile, module);
	known->bias = module.kind == CODE_USER ? mapping->memory_start - mapping->file_offset : 0;
	/* Other tools say where one process happened to load it. */
	if (reader->is_ours && module.kind == CODE_USER && mapping->memory_start) {
		profile_module(reader->profile, known->module)->code_offset = mapping->file_offset;
		profile_module(reader->profile, known->module)->code_address =
			mapping->memory_start;
	}
	return NULL;
}

/* For a location that the tool which wrote it never named. */
static u32 frame_by_offset(struct pprof_reader *reader, const struct location *location)
{
	const char *path = text_of(reader, profile_module(reader->profile, location->module)->path);
	AUTO_FREE char *name = must_asprintf("%s+0x%" PRIx64, basename(path), location->address);

	return profile_add_frame(
		reader->profile,
		(struct frame){ profile_intern(reader->profile, *path ? name : UNKNOWN_NAME) });
}

static void recognise_marker(const struct pprof_reader *reader, struct known_location *known,
			     const struct frame *frame)
{
	if (says(reader, frame->name, INCOMPLETE_NAME) ||
	    says(reader, frame->name, TRUNCATED_NAME) || says(reader, frame->name, LOST_NAME))
		known->marker = frame->name;
	known->waker_kind = WAKER_KINDS;
	for (enum waker_kind kind = 0; kind < WAKER_KINDS; kind++) {
		if (starts_with(text_of(reader, frame->name), WAKER_PREFIX) &&
		    says(reader, frame->symbol, waker_kind_name(kind))) {
			known->marker = frame->name;
			known->waker_kind = kind;
		}
	}
}

static struct error *read_location(struct pprof_reader *reader, const void *message)
{
	static const struct known_mapping unmapped;
	const Pprof__Location *source = message;
	const struct known_mapping *mapping = table_find(&reader->mappings, &source->mapping_id);
	struct known_location *known = table_insert(&reader->locations, &source->id, NULL);
	struct location location;

	reader->damaged |= source->mapping_id && !mapping;
	mapping = mapping ?: &unmapped;
	location = (struct location){ source->address - mapping->bias, mapping->module };
	for (size_t i = source->n_line; i-- > 0;) {
		const struct known_function *function =
			table_find(&reader->functions, &source->line[i]->function_id);

		reader->damaged |= !function && source->line[i]->function_id;
		if (!function || !function->name)
			continue;
		location.frame = profile_add_frame(
			reader->profile,
			(struct frame){ function->name, function->symbol, function->file,
					(u32)MAX(source->line[i]->line, 0), location.frame,
					mapping->component });
	}
	known->depth = MAX(source->n_line, 1);
	if (reader->is_ours && !location.module && source->n_line == 1)
		recognise_marker(reader, known, profile_frame(reader->profile, location.frame));
	location.variant = location.frame = location.frame ?: frame_by_offset(reader, &location);
	known->index = profile_add_location(reader->profile, location);
	known->in_kernel = profile_module(reader->profile, location.module)->kind == CODE_KERNEL;
	return NULL;
}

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

static struct error *read_sample(struct pprof_reader *reader, const void *message)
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

static void pprof_reader_deinit(struct pprof_reader *reader)
{
	vec_deinit(&reader->strings);
	vec_deinit(&reader->types);
	vec_deinit(&reader->metric_of);
	table_deinit(&reader->functions);
	table_deinit(&reader->mappings);
	table_deinit(&reader->locations);
	table_deinit(&reader->interpreters);
	arena_deinit(&reader->scratch);
}

struct error *read_pprof(struct merge *merge, struct cursor bytes)
{
	CLEANUP(pprof_reader_deinit)
	struct pprof_reader reader = {
		merge,
		merge->profile,
		bytes,
		.functions = TABLE_OF(struct known_function, name),
		.mappings = TABLE_OF(struct known_mapping, bias),
		.locations = TABLE_OF(struct known_location, index),
		.interpreters = TABLE_OF(struct known_interpreter, language),
	};

	read_strings(&reader);
	TRY(read_header(&reader));
	TRY(read_messages(&reader, PPROF_SAMPLE_TYPE, &pprof__value_type__descriptor,
			  read_sample_type));
	TRY(read_messages(&reader, PPROF_PERIOD_TYPE, &pprof__value_type__descriptor,
			  read_period_type));
	TRY(choose_metrics(&reader));
	TRY(read_messages(&reader, PPROF_FUNCTION, &pprof__function__descriptor, read_function));
	TRY(read_messages(&reader, PPROF_MAPPING, &pprof__mapping__descriptor, read_mapping));
	TRY(read_messages(&reader, PPROF_LOCATION, &pprof__location__descriptor, read_location));
	return read_messages(&reader, PPROF_SAMPLE, &pprof__sample__descriptor, read_sample);
}
