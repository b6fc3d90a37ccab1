/* What the parts of the reader of pprof files share. */
#pragma once

#include "format/pprof_fields.h"
#include "parse/id_table.h"
#include "parse/pprof_messages.h"
#include "parse/readers.h"

#define NO_METRIC UINT32_MAX

struct known_interpreter {
	string_id path;
	enum language language;
};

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

struct known_location {
	u64 id;
	u32 index;
	u32 depth;	  /* its frames */
	string_id marker; /* the name, if it stands for no code */
	u8 waker_kind;	  /* of a waker's marker */
	bool in_kernel;
	u32 callers, stack; /* where it was last seen */
};

/* One that has been read, and waits to be added along with others. */
struct new_location {
	struct location location;
	u64 id;
	u32 lines, frames; /* how many it has */
};

struct pprof_reader {
	struct merge *merge;
	struct profile *profile;
	/* For each number, from the first field that has it to the last. Most writers group them.
	 */
	struct cursor stretches[PPROF_DEFAULT_SAMPLE_TYPE + 1];
	bool damaged, is_ours, has_extent;
	u32_vec strings;
	u8 *label_uses; /* for each string, once it has been the key of a label */
	struct run_info info;
	VEC(struct metric) types;
	u32_vec metric_of; /* for each sample type */
	struct metric period_type;
	string_id default_type;
	string_id program; /* stands in for the comm that other tools' samples lack */
	struct id_table functions, mappings, locations;
	struct table interpreters;
	VEC(struct new_location) new_locations;
	VEC(struct frame) new_frames; /* of each of those in turn, the outermost first */
	/* The messages at hand: */
	struct pprof_location location;
	struct pprof_sample sample;
};

/* The times, the period and the comments. */
struct error *read_pprof_header(struct pprof_reader *reader);
struct error *read_pprof_function(struct pprof_reader *reader, struct cursor *message);
struct error *read_pprof_mapping(struct pprof_reader *reader, struct cursor *message);
/* Once those two are known. After the last, call finish_pprof_locations(). */
struct error *read_pprof_location(struct pprof_reader *reader, struct cursor *message);
void finish_pprof_locations(struct pprof_reader *reader);
/* Once the metrics and the locations are known. */
struct error *read_pprof_sample(struct pprof_reader *reader, struct cursor *message);

/* Takes the next field of this number out of @stretch. */
static inline bool next_field(struct cursor *stretch, enum pprof_field number,
			      struct wire_field *field)
{
	while (wire_next(stretch, field))
		if (field->number == number)
			return true;
	return false;
}

static inline string_id string_at(struct pprof_reader *reader, u64 index)
{
	reader->damaged |= index >= reader->strings.len;
	return index < reader->strings.len ? reader->strings.items[index] : 0;
}

static inline const char *text_of(const struct pprof_reader *reader, string_id id)
{
	return profile_string(reader->profile, id);
}

static inline bool says(const struct pprof_reader *reader, string_id id, const char *text)
{
	return !strcmp(text_of(reader, id), text);
}
