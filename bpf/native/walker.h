/* What a walk of a native stack keeps in the kernel: where it stands, and what it has looked up. */
#pragma once

#include "native/mappings.h"
#include "runtime/mapped_runtime.h"
#include "script/description.h"
#include "unwind_row.h"

struct walker {
	struct walk_state state;
	__u64 mm, image;	 /* of the process */
	__u64 piece_address;	 /* of what @piece holds during a walk, or NO_PIECE */
	struct code_range range; /* of the current frame */
	__u32 table;		 /* for @range */
	__u32 row;		 /* for search_rows() */
	__u8 end;		 /* enum walk_end */
	bool met_new_code;	 /* which userspace should open while the process lives */
	__u16 range_count;
	__u32 kept_ranges; /* of the last walk, which are good while @ranges_id stays the same */
	__u64 ranges_id;
	struct code_range ranges[MAX_RANGES]; /* of the files met */
	__u32 range_tables[MAX_RANGES];
	struct mapped_runtime runtime; /* among @ranges */
	struct evaluation_loop loop;   /* of that */
	__u8 language, jit;	       /* likewise */
	struct unwind_rule jit_rule;
	bool met_new_image;	     /* generated code that userspace has not met */
	bool is_paused, has_resumed; /* at a JVM's code: see script/entry.h */
	__u64 unruled_ip;	     /* in the last frame of generated code that had no rule */
	__u32 unruled_depth;
	bool has_skipped;	       /* the caller of that, by the frame pointer */
	__u32 anchor, next_anchor;     /* the one at hand or 0, and the script frame with it */
	__u32 loops;		       /* how many frames lie in it */
	__u32 places[MAX_USER_FRAMES]; /* a native_place() for each frame */
	struct vma_search search;
	struct {
		struct stack_piece_record header;
		__u64 words[STACK_PIECE_SIZE / 8];
	} piece; /* of the stack: for the walk, and then for a copy */
};
