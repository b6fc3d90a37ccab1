/* The functions, mappings and locations of a pprof file. */
#include "base/prefix.h"
#include "parse/pprof_reader.h"

struct error *read_pprof_function(struct pprof_reader *reader, struct cursor *message)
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

struct error *read_pprof_mapping(struct pprof_reader *reader, struct cursor *message)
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

/* Returns the frames that come after its own. */
static const struct frame *add_frames(struct pprof_reader *reader, struct new_location *new,
				      const struct frame *frames)
{
	struct known_location *known = id_table_insert(&reader->locations, new->id);
	struct location *location = &new->location;

	for (u32 i = 0; i < new->frames; i++) {
		struct frame frame = frames[i];

		frame.inlined_into = location->frame;
		location->frame = profile_add_frame(reader->profile, frame);
	}
	known->depth = MAX(new->lines, 1);
	if (reader->is_ours && !location->module && new->lines == 1)
		recognise_marker(reader, known, profile_frame(reader->profile, location->frame));
	location->variant = location->frame = location->frame ?: frame_by_offset(reader, location);
	return frames + new->frames;
}

void finish_pprof_locations(struct pprof_reader *reader)
{
	const struct frame *frames = reader->new_frames.items ?: &(struct frame){ 0 };
	struct profile *profile = reader->profile;

	table_prefetch(&profile->frames, frames, sizeof(*frames), reader->new_frames.len);
	vec_for_each(new, &reader->new_locations)
		frames = add_frames(reader, new, frames);
	table_prefetch(&profile->locations, reader->new_locations.items,
		       sizeof(struct new_location), reader->new_locations.len);
	vec_for_each(new, &reader->new_locations) {
		struct known_location *known = id_table_find(&reader->locations, new->id);

		known->index = profile_add_location(profile, new->location);
		known->in_kernel =
			profile_module(profile, new->location.module)->kind == CODE_KERNEL;
	}
	reader->new_locations.len = reader->new_frames.len = 0;
}

struct error *read_pprof_location(struct pprof_reader *reader, struct cursor *message)
{
	static const struct known_mapping unmapped;
	const struct pprof_location *source = &reader->location;
	size_t first_frame = reader->new_frames.len;
	const struct known_mapping *mapping;

	pprof_unpack_location(message, &reader->location);
	mapping = id_table_find(&reader->mappings, source->mapping);
	reader->damaged |= source->mapping && !mapping;
	mapping = mapping ?: &unmapped;
	for (size_t i = source->lines.len; i-- > 0;) {
		const struct pprof_line *line = &source->lines.items[i];
		const struct known_function *function =
			id_table_find(&reader->functions, line->function);

		reader->damaged |= !function && line->function;
		if (function && function->name)
			vec_push(&reader->new_frames,
				 { function->name, function->symbol, function->file,
				   (u32)MAX((s64)line->number, 0),
				   .component = mapping->component });
	}
	vec_push(&reader->new_locations, { { source->address - mapping->bias, mapping->module },
					   source->id,
					   source->lines.len,
					   reader->new_frames.len - first_frame });
	if (MAX(reader->new_locations.len, reader->new_frames.len) >= TABLE_BATCH)
		finish_pprof_locations(reader);
	return NULL;
}
