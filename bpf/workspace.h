/*
 * Room for one sample, which is far more than a BPF stack holds.
 *
 * Each CPU has as many workspaces as its programs can nest. Holding one also shows userspace that a
 * sample is under way: after it changes the phase, it waits for each holder to finish.
 */
#pragma once

#include "native/walker.h"
#include "script/state.h"

#define MAX_FRAMES_SIZE                                                         \
	(8UL * MAX_KERNEL_FRAMES + MAX_USER_FRAMES * sizeof(struct raw_frame) + \
	 (ASSURED_SCRIPT_FRAMES + 1) * sizeof(struct script_frame))
/* A walk that pauses keeps half of the room for its own frames, and leaves half to the script's. */
#define HALF_OF_FRAMES	       ((MAX_USER_FRAMES + ASSURED_SCRIPT_FRAMES) / 2)
#define FURTHEST_SCRIPT_FRAMES (8UL * MAX_KERNEL_FRAMES + HALF_OF_FRAMES * sizeof(struct raw_frame))
#define SAMPLE_TAIL_SIZE \
	(MAX_FRAMES_SIZE + MAX_RANGES * sizeof(struct code_range) + sizeof(struct handover))

#define RULE_CACHE_BITS 10

/* Packed, since a large machine has a thousand workspaces, and each a thousand of these. */
struct cached_rule {
	__u64 tag; /* a rule_tag() */
	struct unwind_rule rule __attribute__((aligned(4)));
} __attribute__((packed, aligned(4)));

struct workspace {
	struct walker walker;
	struct handover handover;
	struct script_walk script;
	__u64 callers_hash; /* of the user frames so far */
	__u64 script_leaf;  /* the innermost function, if the key has script frames */
	__u64 woke_for;	    /* the wake_id() of the last sample that woke the reader */
	__u32 copy_budget, script_steps;
	__u32 script_at; /* the offset of the script frames in the tail */
	bool has_generated_frames;
	bool urgent;		   /* the sample should wake the reader */
	struct count_record count; /* on its way to a table */
	struct missed_page_record missed_page;
	struct sample_record sample;
	__u64 tail[SAMPLE_TAIL_SIZE / 8];
	struct cached_rule rules[1 << RULE_CACHE_BITS];
};

/* To reach further takes three instructions for one, and the verifier's time goes by their number.
 */
_Static_assert(__builtin_offsetof(struct workspace, tail) < 1 << 15,
	       "a member is beyond an offset's reach");

/* Not for a global function that is given only the @walker: the verifier would know no more. */
static __always_inline struct workspace *workspace_of(struct walker *walker)
{
	return container_of(walker, struct workspace, walker);
}

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct workspace);
} workspaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct workspace_status);
} statuses SEC(".maps");

/* A bpf_loop()'s body must return 0 or 1, and no verifier knows that a global function does. */
static __always_inline long ends_loop(int result)
{
	opaque(result);
	return result ? 1 : 0;
}

/* For the body of a bpf_loop() that sends records. */
struct sender {
	void *ctx;
	struct workspace *workspace;
};

/* A workspace while a program holds it. */
struct lease {
	struct workspace *workspace;
	struct workspace_status *status;
	union bpf_phase phase; /* as of when it was taken */
};

static __always_inline bool take_workspace(struct lease *lease)
{
#pragma GCC unroll 1
	for (__u32 i = 0; i < MAX_WORKSPACES_PER_CPU && i < settings.workspaces_per_cpu; i++) {
		__u32 index = bpf_get_smp_processor_id() * settings.workspaces_per_cpu + i;
		struct workspace_status *status = bpf_map_lookup_elem(&statuses, &index);
		struct workspace *workspace = bpf_map_lookup_elem(&workspaces, &index);
		__u64 turn;

		if (!status || !workspace)
			break;
		/* The exchange is also the barrier between taking and reading the phase. */
		turn = status->turn & ~1ULL;
		if (__sync_val_compare_and_swap(&status->turn, turn, turn + 1) != turn)
			continue;
		workspace->handover.copy = (struct copy_id){ index, turn };
		*lease = (struct lease){ workspace, status, { .word = phase.word } };
		return true;
	}
	return false;
}

/* An addition whose result is not used would be no barrier, where CPUs reorder their writes. */
static __always_inline void release_workspace(struct lease *lease)
{
	__sync_lock_test_and_set(&lease->status->turn, lease->status->turn + 1);
}
