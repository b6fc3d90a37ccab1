#include "format/pprof.h"

#include "base/gzip.h"
#include "base/io.h"
#include "format/format.h"
#include "format/pprof_encoder.h"

/* What pprof takes for the size of a page, on any machine. */
#define MAPPING_ALIGNMENT 4096

struct function_key {
	u32 name, system_name, filename;
};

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

/* Readers take the first mapping for the program. If there is none, it is an empty one. */
static void add_first_mapping(struct encoder *encoder)
{
	struct mapping_entry hottest = { 0 };

	for (u32 i = 0; i < encoder->profile->modules.len; i++)
		if (encoder->weight_of[i] > encoder->weight_of[hottest.module])
			hottest.module = i;
	table_intern(&encoder->mappings, &hottest, NULL);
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

	message.id = encoder->known[index].id;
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

void pprof_encode(const struct profile *profile, const struct pprof_part *part, byte_vec *out)
{
	AUTO_FREE u32 *string_of = must_calloc(interner_count(&profile->strings), sizeof(u32));
	AUTO_FREE struct known_location *known =
		must_calloc(profile->locations.len + MARKERS + profile->wakers.len, sizeof(*known));
	AUTO_FREE u64 *weight_of = must_calloc(profile->modules.len, sizeof(u64));
	struct encoder encoder = {
		profile,
		part,
		out,
		.string_of = string_of,
		.known = known,
		.weight_of = weight_of,
		.functions = SET_OF(struct function_key),
		.waker_markers = SET_OF(struct waker_marker),
		.mappings = TABLE_OF(struct mapping_entry, limit),
	};

	interner_init(&encoder.strings);
	if (part->column)
		put_column_type(&encoder, part->column);
	else
		put_sample_types(&encoder);
	pprof_put_samples(&encoder);
	add_first_mapping(&encoder);
	vec_for_each(index, &encoder.locations)
		put_location(&encoder, *index);
	for (u32 i = 0; i < encoder.functions.len; i++)
		put_function(&encoder, i);
	for (u32 i = 0; i < encoder.mappings.len; i++)
		put_mapping(&encoder, i);
	pprof_put_info(&encoder);
	for (u32 i = 0; i < interner_count(&encoder.strings); i++)
		wire_put_string(out, PPROF_STRING, interned(&encoder.strings, i));

	interner_deinit(&encoder.strings);
	table_deinit(&encoder.functions);
	table_deinit(&encoder.mappings);
	table_deinit(&encoder.waker_markers);
	vec_deinit(&encoder.locations);
	vec_deinit(&encoder.column_of);
	vec_deinit(&encoder.values);
}

static void pack_part(const struct profile *profile, const struct pprof_part *part, byte_vec *out)
{
	AUTO_BYTES byte_vec plain = { 0 };

	pprof_encode(profile, part, &plain);
	gzip_pack(&plain, out);
}

void pprof_pack(const struct profile *profile, byte_vec *out)
{
	AUTO_FREE u32 *samples = must_calloc(profile->samples.len, sizeof(*samples));

	for (u32 i = 0; i < profile->samples.len; i++)
		samples[i] = i;
	pack_part(profile, &(struct pprof_part){ samples, profile->samples.len, true }, out);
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
	AUTO_BYTES byte_vec packed = { 0 };
	u32_vec samples = { 0 };

	TRY(select_samples(profile, options->view, &samples, &part.lost));
	part.samples = samples.items;
	part.sample_count = samples.len;
	pack_part(profile, &part, &packed);
	vec_deinit(&samples);
	fwrite(packed.items, 1, packed.len, out);
	return NULL;
}
