/* What passes between the profiler and a worker process, over a stream socket. */
#pragma once

#include "base/compiler.h"

/* The program is its own worker: this argv[0] selects that role, with the socket as stdin. */
#define WORKER_NAME "profile-worker"

enum request_type {
	REQUEST_UNWIND_TABLE,
	REQUEST_FULL_RULE, /* of one offset */
	REQUEST_SYMBOLS,
	REQUEST_UNITS,	       /* each unit of a list, after its id */
	REQUEST_INFLATED,      /* a copy of the debug file that is not compressed */
	REQUEST_CODE_SECTIONS, /* a struct segment for each */
	REQUEST_THOROUGH_TABLE,
	REQUEST_CALL_SITE, /* of one offset */
	REQUEST_RUNTIME,
};

enum request_file {
	FILE_MAIN,
	FILE_DEBUG,	   /* the separate debug file */
	FILE_SHARED_DEBUG, /* what dwz moved out of that */
	REQUEST_FILES,
	FILE_SPLIT = REQUEST_FILES, /* a .dwo or .dwp file, for one request of units */
	MOST_REQUEST_FILES,
};

#define REQUEST_DEADLINE_S    30
#define MOST_WORKER_MEMORY    (4096 * MIB)
#define PIECE_SIZE	      (128 * KIB)
#define LARGEST_INFLATED_COPY (64 * MIB)

/* Carries the descriptors, and is followed by its arguments, u64 each. */
struct request_header {
	u32 type;
	u32 binary; /* its serial, by which the worker knows what it still has open */
	u32 files;  /* a bit for each enum request_file that comes along */
	u32 arguments;
	u64 room; /* the bytes that the worker may allocate for it */
};

enum outcome {
	OUTCOME_TABLES,
	OUTCOME_FAILURE,
	OUTCOME_NO_MEMORY, /* nothing follows, and the worker ends */
	OUTCOME_PIECE,	   /* of the tables. Another header follows, and the last one decides. */
};

/* Followed by flat tables, or by the reason for the failure. */
struct reply_header {
	u64 size;
	u64 outcome;
	u64 peak_rss; /* the worker's, so far */
};
