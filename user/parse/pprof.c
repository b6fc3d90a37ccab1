/* pprof files, ours and other tools'. Fields come in any order, so each kind gets a pass. */
#include "base/prefix.h"
#include "parse/pprof_reader.h"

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

typedef struct error *field_reader(struct pprof_reader *reader, struct cursor *message);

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

static void find_stretches(struct pprof_reader *reader, struct cursor bytes)
{
	struct wire_field field;

	for (const u8 *start = bytes.at; wire_next(&bytes, &field); start = bytes.at) {
		struct cursor *stretch;

		if (field.number >= ARRAY_SIZE(reader->stretches))
			continue;
		stretch = &reader->stretches[field.number];
		stretch->at = stretch->at ?: start;
		stretch->end = bytes.at;
	}
	reader->damaged |= bytes.failed;
}

static struct error *read_messages(struct pprof_reader *reader, enum pprof_field number,
				   field_reader *read)
{
	struct cursor stretch = reader->stretches[number];
	struct wire_field field;

	while (!reader->damaged && next_field(&stretch, number, &field)) {
		if (cursor_left(&field.bytes) > MAX_MESSAGE_SIZE)
			return error_new("one %s in it is larger than the limit of %zu MiB; "
					 "record it with shallower stacks or fewer labels",
					 number == PPROF_SAMPLE ? "sample" : "entry",
					 MAX_MESSAGE_SIZE / MIB);
		if (field.type == WIRE_BYTES)
			TRY(read(reader, &field.bytes));
		reader->damaged |= field.type != WIRE_BYTES || field.bytes.failed;
	}
	if (reader->damaged)
		return error_new("it is a damaged pprof file; copy or record it again");
	return NULL;
}

static void read_strings(struct pprof_reader *reader)
{
	struct cursor stretch = reader->stretches[PPROF_STRING];
	struct wire_field field;

	while (next_field(&stretch, PPROF_STRING, &field))
		vec_push(&reader->strings, intern_cursor(reader->profile, field.bytes));
	reader->label_uses = must_calloc(reader->strings.len, sizeof(*reader->label_uses));
}

static struct error *read_sample_type(struct pprof_reader *reader, struct cursor *message)
{
	struct pprof_value_type type;

	pprof_unpack(message, &type);
	if (reader->types.len == MAX_INPUT_METRICS)
		return error_new("it has more than the limit of %d sample types",
				 MAX_INPUT_METRICS);
	vec_push(&reader->types, { string_at(reader, type.type), string_at(reader, type.unit) });
	return NULL;
}

static struct error *read_period_type(struct pprof_reader *reader, struct cursor *message)
{
	struct pprof_value_type type;

	pprof_unpack(message, &type);
	reader->period_type.name = string_at(reader, type.type);
	reader->period_type.unit = string_at(reader, type.unit);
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

static struct error *read_function(struct pprof_reader *reader, struct cursor *message)
{
	struct pprof_function function;
	struct known_function *known;

	pprof_unpack(message, &function);
	known = id_table_insert(&reader->functions, function.id);
	known->symbol = string_at(reader, function.symbol);
	known->name = string_at(reader, function.name) ?: known->symbol;
	known->file = string_at(reader, function.file);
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

static void add_mapping(struct pprof_reader *reader, const struct pprof_mapping *mapping)
{
	struct known_mapping *known = id_table_insert(&reader->mappings, mapping->id);
	struct module module = { .path = string_at(reader, mapping->path),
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
	} else if (id_table_size(&reader->mappings) == 1 && !reader->is_ours) {
		reader->program = profile_intern(reader->profile, basename(path));
	}
	module.instance = module.build_id;
	known->module = profile_add_module(reader->profile, module);
	known->bias = module.kind == CODE_USER ? mapping->start - mapping->file_offset : 0;
	/* Other tools say where one process happened to load it. */
	if (reader->is_ours && module.kind == CODE_USER && mapping->start) {
		profile_module(reader->profile, known->module)->code_offset = mapping->file_offset;
		profile_module(reader->profile, known->module)->code_address = mapping->start;
	}
}

static struct error *read_mapping(struct pprof_reader *reader, struct cursor *message)
{
	struct pprof_mapping mapping;

	pprof_unpack(message, &mapping);
	add_mapping(reader, &mapping);
	return NULL;
}

/* For a location that the tool which wrote it never named. */
static u32 frame_by_offset(struct pprof_reader *reader, const struct location *location)
{
	const char *path = text_of(reader, profile_module(reader->profile, location->module)->path);
	AUTO_FREE char *name = name_by_offset(path, location->address);

	return profile_add_frame(reader->profile,
				 (struct frame){ profile_intern(reader->profile, name) });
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

static struct error *read_location(struct pprof_reader *reader, struct cursor *message)
{
	static const struct known_mapping unmapped;
	const struct pprof_location *source = &reader->location;
	const struct known_mapping *mapping;
	struct known_location *known;
	struct location location;

	pprof_unpack_location(message, &reader->location);
	known = id_table_insert(&reader->locations, source->id);
	mapping = id_table_find(&reader->mappings, source->mapping);
	reader->damaged |= source->mapping && !mapping;
	mapping = mapping ?: &unmapped;
	location = (struct location){ source->address - mapping->bias, mapping->module };
	for (size_t i = source->lines.len; i-- > 0;) {
		const struct pprof_line *line = &source->lines.items[i];
		const struct known_function *function =
			id_table_find(&reader->functions, line->function);

		reader->damaged |= !function && line->function;
		if (!function || !function->name)
			continue;
		location.frame = profile_add_frame(
			reader->profile,
			(struct frame){ function->name, function->symbol, function->file,
					(u32)MAX((s64)line->number, 0), location.frame,
					mapping->component });
	}
	known->depth = MAX(source->lines.len, 1);
	if (reader->is_ours && !location.module && source->lines.len == 1)
		recognise_marker(reader, known, profile_frame(reader->profile, location.frame));
	location.variant = location.frame = location.frame ?: frame_by_offset(reader, &location);
	known->index = profile_add_location(reader->profile, location);
	known->in_kernel = profile_module(reader->profile, location.module)->kind == CODE_KERNEL;
	return NULL;
}

static void pprof_reader_deinit(struct pprof_reader *reader)
{
	vec_deinit(&reader->strings);
	free(reader->label_uses);
	vec_deinit(&reader->types);
	vec_deinit(&reader->metric_of);
	id_table_deinit(&reader->functions);
	id_table_deinit(&reader->mappings);
	id_table_deinit(&reader->locations);
	table_deinit(&reader->interpreters);
	pprof_location_deinit(&reader->location);
	pprof_sample_deinit(&reader->sample);
}

struct error *read_pprof(struct merge *merge, struct cursor bytes)
{
	CLEANUP(pprof_reader_deinit)
	struct pprof_reader reader = {
		merge,
		merge->profile,
		.functions = ID_TABLE_OF(struct known_function),
		.mappings = ID_TABLE_OF(struct known_mapping),
		.locations = ID_TABLE_OF(struct known_location),
		.interpreters = TABLE_OF(struct known_interpreter, language),
	};

	find_stretches(&reader, bytes);
	read_strings(&reader);
	TRY(read_pprof_header(&reader));
	TRY(read_messages(&reader, PPROF_SAMPLE_TYPE, read_sample_type));
	TRY(read_messages(&reader, PPROF_PERIOD_TYPE, read_period_type));
	TRY(choose_metrics(&reader));
	TRY(read_messages(&reader, PPROF_FUNCTION, read_function));
	TRY(read_messages(&reader, PPROF_MAPPING, read_mapping));
	TRY(read_messages(&reader, PPROF_LOCATION, read_location));
	return read_messages(&reader, PPROF_SAMPLE, read_pprof_sample);
}
