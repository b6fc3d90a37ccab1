/* pprof files, ours and other tools'. Fields come in any order, so each kind gets a pass. */
#include "parse/pprof_reader.h"

#define MAX_MESSAGE_SIZE (16 * MIB)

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
	struct cursor texts[TABLE_BATCH];
	struct wire_field field;
	size_t count;

	do {
		for (count = 0; count < TABLE_BATCH && next_field(&stretch, PPROF_STRING, &field);)
			texts[count++] = cursor_until(&field.bytes, '\0');
		intern_batch(&reader->profile->strings, texts, count,
			     vec_extend(&reader->strings, count));
	} while (count);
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
	vec_deinit(&reader->new_locations);
	vec_deinit(&reader->new_frames);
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
	TRY(read_messages(&reader, PPROF_FUNCTION, read_pprof_function));
	TRY(read_messages(&reader, PPROF_MAPPING, read_pprof_mapping));
	TRY(read_messages(&reader, PPROF_LOCATION, read_pprof_location));
	finish_pprof_locations(&reader);
	return read_messages(&reader, PPROF_SAMPLE, read_pprof_sample);
}
