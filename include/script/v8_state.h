/* Where the walk of a thread's JavaScript frames stands. */
#pragma once

#include "jit_frames.h"
#include "script/object_copy.h"

#define V8_TABLE_PIECE 32
#define V8_KNOWN_MAPS  16
#define V8_CODE_HINTS  2048

/* What the pc of a frame is. */
enum v8_pc_kind {
	PC_OF_RETURN,
	PC_OF_INTERRUPT,
	PC_GUESSED, /* from the top of the stack, for the caller of a leaf that has no frame */
};

#define MOST_OPERANDS	    6
#define DEEPEST_TRANSLATION 16

/* See v8_maglev.h. */
struct maglev_walk {
	bool is_used, is_call, has_looped, has_position;
	__u8 pc_width, exit_width, entry_width;
	__u32 offset, next_call, first_exit; /* in the code */
	__s32 next_exit;		     /* the number of that call's, or -1 */
	__s32 loop; /* from the offset to the start of a loop that ends here, or 0 */
	struct code_bytes code;
	__u64 at, basis;
	__u32 borrowed; /* operations that are yet to come from the basis */
	__u32 lag;	/* and that it must pass before */
	__u32 operation, operands[MOST_OPERANDS];
	__u32 count, wanted;
	struct {
		__u64 shared, bytecode;
		__u32 offset;
	} frames[DEEPEST_TRANSLATION];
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
	struct maglev_walk maglev;

	/* The types of maps that this walk has read: the address of each, above its type. */
	__u64 maps[V8_KNOWN_MAPS], code_map;
	__u64 address; /* of what follows */
	union object_copy object;
};
