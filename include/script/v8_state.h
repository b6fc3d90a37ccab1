/* Where the walk of a thread's JavaScript frames stands. */
#pragma once

#include "jit_frames.h"
#include "script/object_copy.h"

#define V8_TABLE_PIECE 32

/* What the pc of a frame is. */
enum v8_pc_kind {
	PC_OF_RETURN,
	PC_OF_INTERRUPT,
	PC_GUESSED, /* from the top of the stack, for the caller of a leaf that has no frame */
};

struct v8_walk {
	struct jit_frame frame; /* the next to take; its pc is 0 if unknown */
	__u8 pc_kind;
	__u32 searched; /* KiB of code, by this walk */
	__u64 search, search_end;

	/* The last code that was found. */
	struct {
		__u64 start, size, positions, data, shared, id;
		__u8 kind;
	} code;

	/* The last function that was identified, and its script. */
	__u64 shared, scope, script, script_id, source, file;
	__u32 first_line;
	bool is_top_level;

	/* The site that is being listed: see v8_positions.h. */
	struct {
		__u64 at, end, number;
		__s64 offset, target;
		__u64 position;
		__u8 shift;
		bool reads_position;
		__u8 bytes[V8_TABLE_PIECE];
	} table;
	bool is_optimized, has_listed;

	__u64 address; /* of what follows */
	union object_copy object;
};
