/* What the parts of the reader of pprof files share. */
#pragma once

#include "parse/readers.h"

#define NO_METRIC UINT32_MAX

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

/* The times, the period and the comments. */
struct error *read_pprof_header(struct pprof_reader *reader);
/* Once the metrics and the locations are known. */
struct error *read_pprof_sample(struct pprof_reader *reader, const void *message);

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
