/* A frame of an interpreter, before it has a name; and the records that bring the name. */
#pragma once

#include "mix.h"

/* These stand in a frame for the id of a function. */
enum script_mark {
	MARK_NONE,
	MARK_GLOBAL_LOCK, /* the thread waits for its turn in the interpreter */
	MARK_REGEXP,	  /* the compiled code of a regular expression */
	MARK_WEBASSEMBLY,
	/* Each of these stands for all the frames that remain: */
	LOST_UNKNOWN_VERSION,
	LOST_TOO_LATE, /* the runtime had not been described yet */
	LOST_NO_THREAD,
	LOST_UNREADABLE,
	LOST_GARBAGE,
	LOST_TOO_DEEP,
	/* And these for one frame: */
	LOST_NAME_UNREADABLE,
	LOST_NAME_NOT_SENT,
	SCRIPT_MARKS,
};

#define FIRST_SCRIPT_LOSS LOST_UNKNOWN_VERSION

static __always_inline bool is_named_mark(__u64 function)
{
	return function != MARK_NONE && function < FIRST_SCRIPT_LOSS;
}

/*
 * One call of the evaluation loop runs a group of frames. The innermost of a group says which call:
 * by the low half of an address in that call's native frame, or else by one of these.
 */
#define ANCHOR_SAME_CALL   0 /* as the frame before */
#define ANCHOR_NEXT_CALL   1
#define ANCHOR_AT(address) ((__u32)(address) | ANCHOR_IS_ADDRESS)
#define ANCHOR_IS_ADDRESS  2U
/* The next call too. But this innermost frame also tells how many run groups. */
#define ANCHOR_OF_CALLS(count) ((count) << 2 | ANCHOR_NEXT_CALL)
/* A compiled frame is anchored at its return address. One that has none yet says so. */
#define ANCHOR_IS_LOOSE 4U
#define ANCHOR_NEAR(sp) (ANCHOR_AT(sp) | ANCHOR_IS_LOOSE)
/* A stub that has no frame, and returns to native code through a link register. */
#define ANCHOR_BY_LINK(sp) (ANCHOR_NEAR(sp) | 1)
#define ANCHOR_FLAGS	   7U

struct script_frame {
	__u64 function; /* an id, or an enum script_mark */
	__u32 position; /* in its bytecode, or a line; or see site_id() */
	union {
		__u32 anchor;
		__u32 level; /* once it is interleaved: so many native frames lie outside it */
	};
};
ASSERT_SIZE(struct script_frame, 16);

/*
 * A frame of compiled code has the id of that code for its function. With the position, it stands
 * for a site: a list of struct script_frame, from the innermost inlined function outwards.
 */
static __always_inline __u64 site_id(__u64 code, __u32 position)
{
	return mix(code, position) | 1ULL << 32 | 1;
}

/* What interleaving needs of a native frame: the low half of its sp, and whether it is the loop. */
#define PLACE_IN_LOOP 1U

static __always_inline __u32 native_place(__u64 sp, bool in_loop)
{
	return ((__u32)sp & ~PLACE_IN_LOOP) | in_loop;
}

/* What a function is named from, in the order of sending. It is known once its name has come. */
enum function_part {
	PART_LINES,
	PART_FILE,
	PART_CLASS, /* only if it has one */
	PART_NAME,
	FUNCTION_PARTS,
	PART_SITE = FUNCTION_PARTS, /* the one piece of a site */
};

#define FORM_UTF8 0 /* up to a NUL, if there is one */

#define NAME_PIECE_SIZE	   1024
#define LONGEST_TEXT	   512 /* in bytes, of a name or a file's path */
#define LONGEST_LINE_TABLE (32 * 1024)
#define DEEPEST_SITE	   (NAME_PIECE_SIZE / sizeof(struct script_frame))

/* @size bytes of a function's part follow, as they lay in the process. */
struct name_piece_record {
	__u8 type;
	__u8 part;	 /* enum function_part */
	__u8 form;	 /* of a text, the bytes in a character; of lines, a version */
	__u8 is_cut : 1; /* the part goes on beyond this piece; a path, before it */
	__u8 language : 7;
	__u32 epoch;
	__u64 function;
	__u16 offset, size;
	union {
		__u32 first_line;
		__u32 kind; /* in a language whose positions are lines; it says what this means */
	};
};
ASSERT_SIZE(struct name_piece_record, 24);

#define SOURCE_HEAD_SIZE 64

/* V8 counts characters and not lines, so this is the PART_LINES of its functions. */
struct source_place {
	__u64 script; /* an id */
	__u64 address;
	__u32 size; /* in bytes */
	__u32 pid, tid;
	__u32 start;		     /* of the function, in characters */
	__u8 head[SOURCE_HEAD_SIZE]; /* which shows whether the text is still there */
};
