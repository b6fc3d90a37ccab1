/* Runs the kernel's script walker, and its interleaving, on the host. */
#pragma once

#include "base/vec.h"
#include "script/description.h"
#include "script/entry.h"

/* A thread's two stacks, each leaf first. */
struct two_stacks {
	VEC(struct script_frame) script;
	const u32_vec *places; /* a native_place() for each native frame */
	bool is_whole;	       /* the native one */
};

struct script_source {
	bool (*read)(struct script_source *source, void *to, size_t size, u64 address);
	struct runtime_description runtime;
	/* As in struct script_walk: */
	u64 base, seed, thread_pointer, sleeps_on;
	struct script_entry entry;
	u32 pid, tid, max_depth;
	u32 name_budget; /* in bytes; 0 for the usual */
};

/* False if the native frames show that there are no script frames. */
bool may_run_script(const struct two_stacks *stacks);

/* Finds the script frames. Appends to @pieces each struct name_piece_record, and its bytes. */
void replay_script(struct script_source *source, struct two_stacks *stacks, byte_vec *pieces);
/* Turns their anchors into levels. */
void interleave_stacks(struct two_stacks *stacks);
