/* Where the walk of a Java thread stands. */
#pragma once

#include "jit_frames.h"
#include "script/object_copy.h"

#define LARGEST_BLOB_HEADER 512

/* How a walk has come to a frame. */
enum hotspot_arrival {
	BY_INTERRUPT,
	FROM_NATIVE,
	FROM_STUB,
	FROM_JAVA, /* only then must it be at a safepoint */
};

struct hotspot_walk {
	struct jit_frame frame; /* the next to take */
	__u8 arrival;		/* enum hotspot_arrival */
	__u64 callee;		/* the method that it has called, if that is yet to be checked */
	bool has_ended;
	__u64 interpreter, interpreter_size, call_stub_return, return_barrier;
	__u64 archive, archive_end; /* of classes, which is a mapped file */
	__u64 next_thread, threads_end;

	/* A frame whose caller can only be guessed: see hotspot_guesses.h. */
	struct {
		struct jit_frame frame;
		__u64 code, code_size;	  /* its blob */
		__u64 method;		  /* unless that is a stub */
		struct frame_shape shape; /* as far as its code tells */
		__u32 depth;		  /* of the walk after it */
		__u32 guesses;		  /* so far */
		bool is_open, is_shown, is_stub, has_registers;
		bool had_caller; /* by its size, though that has not held */
	} doubt;
	__u32 sure_depth; /* no guess has led to these frames */

	/* While frames come from the heap: see hotspot_chunks.h. */
	struct {
		struct jit_frame carrier;
		__u64 object, end;
		__u32 depth;
	} chunk;
	__u64 first_return; /* of the innermost frame, if that has called native code */

	/* The last method that was identified, and its bytecode. */
	__u64 method, bytecode, bytecode_size, pool, class, name, class_name, lines_size;

	/* The site that is being listed. */
	__u64 stub, pc, scope, first_place, last_place;
	__u64 scanned;			 /* the offset up to which the code has been, for a loop */
	__u64 place_before, next_offset; /* of those on both sides of pc */
	bool must_be_exact, may_be_anywhere, is_in_bare_loop, has_listed;

	__u64 blob; /* whose header follows */
	union {
		__u64 words[LARGEST_BLOB_HEADER / 8];
		__u32 halves[LARGEST_BLOB_HEADER / 4];
		__u16 shorts[LARGEST_BLOB_HEADER / 2];
	} header;
	struct code_bytes code;
	union object_copy object;
};
