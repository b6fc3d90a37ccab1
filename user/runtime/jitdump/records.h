/*
 * The records of a jitdump, as in tools/perf/Documentation/jitdump-specification.txt of Linux.
 * A process that we can profile has our byte order.
 */
#pragma once

#include "base/cursor.h"

#define DUMP_HEADER_SIZE   40
#define RECORD_HEADER_SIZE 16

struct dump_header {
	u32 size, pid;
	u64 created; /* by any clock: it only tells one dump from another */
	bool counts_cycles, is_of_v8;
};

enum dump_record_kind {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO,
};

struct dump_record {
	u32 kind, size;
	u64 time;
	u32 pid, tid;
	u64 address, code_size, code_index;
	u64 old_address;    /* CODE_MOVE */
	struct cursor name; /* CODE_LOAD; empty if its end is missing */
	u64 line_count;	    /* CODE_DEBUG_INFO */
	struct cursor lines;
};

struct dump_line {
	const char *file;
	u32 line;
};

/* Returns what is wrong with it, or NULL. */
const char *parse_dump_header(struct cursor bytes, struct dump_header *header);
/* @bytes may end before or after the record does. False if its fixed fields are not all there. */
bool parse_dump_record(struct cursor bytes, struct dump_record *record);
/* The line @offset bytes into the code that @info describes; zeroes if there is none. */
struct dump_line find_dump_line(const struct dump_header *header, const struct dump_record *info,
				u64 offset);
