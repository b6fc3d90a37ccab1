/* Where the results go: each -o, or else stdout. */
#pragma once

#include "base/atomic_file.h"
#include "format/format.h"

struct output_request {
	const char *path; /* "-" for stdout */
	const struct format *format;
};

struct output_options {
	VEC(struct output_request) requests; /* at least one, once parsed */
	bool is_default;		     /* there was no -o */
	struct view_options view;
	u32 top;
};

struct outputs {
	const struct output_options *options;
	VEC(struct atomic_file) files; /* one for each request */
};

/* Call it before recording: it proves that each can be written. @options must outlive @outputs. */
struct error *outputs_open(struct outputs *outputs, const struct output_options *options);
/* Tries every output. Returns the last failure, and logs any before it. */
struct error *outputs_write(struct outputs *outputs, const struct profile *profile);
/* The same, if every format has a write_diff. */
struct error *outputs_write_diff(struct outputs *outputs, const struct comparison *comparison);
/* Safe on all zeroes, and after a failure. */
void outputs_deinit(struct outputs *outputs);
