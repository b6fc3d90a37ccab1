/* How much of one file's code a recording could unwind and name. A worker does all the parsing. */
#pragma once

#include "symbol/debug_files.h"

struct coverage {
	u32 unwound, named; /* in percent of its code */
	bool has_lines;
	struct runtime_description runtime;
	char *debug_file; /* the separate one, or NULL; the caller frees it */
};

/* The error says why the file is of no use. */
struct error *measure_coverage(struct coverage *coverage, struct fetcher *fetcher,
			       const struct debug_search *search, struct binary *binary);
