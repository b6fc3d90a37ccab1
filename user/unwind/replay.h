/* Runs the walker on a copy of a stack, from where the kernel had to stop. */
#pragma once

#include "binary/binary.h"
#include "records.h"
#include "script/entry.h"
#include "tables/call_site.h"
#include "unwind/stack_copy.h"
#include "unwind_row.h"

struct file_offset {
	struct binary *binary;
	u64 offset;
};

struct replay_range {
	u64 start, end;
	struct raw_frame first;			   /* the frame at @start */
	struct binary *binary;			   /* whose table has its rules; or NULL */
	const struct runtime_description *runtime; /* likewise */
	bool is_shared;
};

struct replay {
	VEC(struct raw_frame) frames; /* leaf first: the kernel's, and then ours */
	enum walk_end end;
	/* A native_place() for each frame that we have got to; 0 if only the kernel has. */
	u32_vec places;
	/* The first with an interpreter's loop, or NULL. */
	const struct replay_range *runtime_range;
	__u64 runtime_base; /* as in struct script_walk */
	struct script_entry entry;
	bool is_paused;	   /* at a JVM's code, until replay_give_anchors() */
	bool is_recovered; /* it got past generated code that keeps no frame pointer */
	/* For the caller to fill: */
	struct stack_copy stack;
	VEC(struct replay_range) ranges; /* of all code that the stack may lead to */
	bool may_lack_ranges;		 /* unless some of that is not known */
	/* Private: */
	struct handover handover; /* its stop moves on with the walk */
	const struct script_frame *anchors;
	size_t anchor_count;
	bool has_anchors;
	bool restores_all; /* the walk has begun again, to keep every register */
};

/* Where rules come from. Any function may say "not yet", which stops the replay. */
struct rule_source {
	bool (*find_rule)(struct rule_source *source, struct file_offset code,
			  struct unwind_rule *rule);
	const byte_vec *(*find_full_rule)(struct rule_source *source, struct file_offset code);
	bool (*find_call_site)(struct rule_source *source, struct file_offset after,
			       struct call_site *site);
};

/* @frames are those that the kernel has found. */
void replay_init(struct replay *replay, const struct handover *handover,
		 const struct raw_frame *frames, size_t count);
/* Has the walk retrace those. */
void replay_begin_again(struct replay *replay);
/* The script frames must last as long as the walk. With none, it tries frame pointers. */
void replay_give_anchors(struct replay *replay, const struct script_frame *frames, size_t count);
void replay_deinit(struct replay *replay);

/* Makes @range the runtime_range, if it has a loop and there is none yet. */
void replay_notice_runtime(struct replay *replay, const struct replay_range *range);

/*
 * False if it had to stop; the next call goes on. So it does after WALK_NEEDS_MAPPING, given a
 * range for handover.stop. Without a @source, goes by frame pointers.
 */
bool replay_run(struct replay *replay, struct rule_source *source);
