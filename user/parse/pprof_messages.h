/*
 * The inner messages of a pprof file, read in place. format/pprof.proto describes them. Each
 * function fails the message's cursor if it is damaged.
 */
#pragma once

#include "format/wire.h"

/* These have a member for each field, in the order of their numbers. */

struct pprof_value_type {
	u64 type, unit;
};

struct pprof_label {
	u64 key, text, number, unit;
};

struct pprof_mapping {
	u64 id, start, limit, file_offset, path, build_id;
};

struct pprof_line {
	u64 function, number;
};

struct pprof_function {
	u64 id, name, symbol, file;
};

/* For those. A member is 0 if its field is left out. */
#define pprof_unpack(message, numbers) \
	pprof_unpack_numbers(message, numbers, sizeof(*(numbers)) / sizeof(u64))
void pprof_unpack_numbers(struct cursor *message, void *numbers, size_t count);

/* These start as zeroes, and keep their memory from one message to the next. */

struct pprof_location {
	u64 id, mapping, address;
	VEC(struct pprof_line) lines; /* innermost first */
};

struct pprof_sample {
	u64_vec locations; /* leaf first */
	u64_vec values;
	VEC(struct pprof_label) labels;
};

void pprof_unpack_location(struct cursor *message, struct pprof_location *location);
void pprof_location_deinit(struct pprof_location *location);
void pprof_unpack_sample(struct cursor *message, struct pprof_sample *sample);
void pprof_sample_deinit(struct pprof_sample *sample);
