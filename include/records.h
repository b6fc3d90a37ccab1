/* What the BPF programs send through the perf buffers, and the keys that they count by. */
#pragma once

#include "frame.h"
#include "script/frame.h"
#include "stack_piece.h"
#include "walk_state.h"

#define COMM_SIZE	  16
#define MAX_KERNEL_FRAMES 127
#define MAX_USER_FRAMES	  2048
/* Script frames have what room the native ones leave, and so much more. One more may be a mark. */
#define ASSURED_SCRIPT_FRAMES 512
#define MAX_SCRIPT_FRAMES     (MAX_USER_FRAMES + 1)
/* Distinct file mappings in one stack. Userspace walks a stack that has more. */
#define MAX_RANGES 32

/* Ids are odd 64-bit hashes. The vDSO is the same everywhere and has a fixed one. */
#define VDSO_CODE_ID 0x7664736f00000001ULL

/* A thread at one instant. Pids are those of the profiler's namespace. */
struct task_identity {
	__u32 pid, tid;
	__u64 image; /* the id of (process, start time, exec generation) */
	__u64 cgroup;
	char comm[COMM_SIZE] __attribute__((aligned(8)));
	char process_comm[COMM_SIZE] __attribute__((aligned(8)));
};
ASSERT_SIZE(struct task_identity, 56);

enum thread_state {
	THREAD_RUNNING,
	THREAD_SLEEPING,
	THREAD_PREEMPTED,
};

/*
 * A stack is its callers, which repeat often and are hashed, and its leaf, which varies and is
 * spelt out. Script frames have an id of their own, or each mix of them with native callers would
 * be new.
 */
struct count_key {
	union {
		__u64 task; /* the id of a struct task_identity */
		__u64 wait; /* with @is_wait, which has no stacks */
	};
	union {
		__u64 user_callers; /* 0 if there is no user stack */
		__u64 waker;	    /* with @is_wait: described like a wait; or 0 */
	};
	struct raw_frame user_leaf;
	union {
		__u64 kernel_callers; /* 0 if there is no kernel stack */
		__u64 holder;	      /* with @is_wait: see struct wake_up */
	};
	__u64 kernel_leaf;
	__u64 script;	       /* 0 if there are no script frames */
	__u32 script_position; /* of the innermost */
	__u8 walk_end;	       /* enum walk_end */
	__u8 metric;
	__u8 state; /* enum thread_state */
	__u8 is_wait;
	__u32 step;	    /* of the timeline, from the start of the epoch; where a wait began */
	__u8 outlasts_step; /* so a count has one such wait at most, whose very time is known */
	__u8 is_untimed;    /* too short for --min-block */
	__u8 reserved[2];
};
ASSERT_SIZE(struct count_key, 72);

/* No id is even. */
#define UNKNOWN_WAKER 2

struct count {
	__u64 samples;
	__u64 weight; /* samples, events or nanoseconds, as the metric has it */
	/* Of waits, in nanoseconds: */
	__u64 for_cpu; /* after their wake-ups */
	__u64 longest;
	__u64 longest_start; /* from the start of the epoch */
};
ASSERT_SIZE(struct count, 40);

/* An executable mapping, as the kernel saw it during a walk. */
struct code_range {
	__u64 start, end;
	__u64 offset;			     /* of @start */
	__u64 code;			     /* as in struct raw_frame */
	__u64 size, modified_ns, changed_ns; /* of the file */
	__u32 inode;			     /* the low half of its number */
	__u16 is_running;		     /* as this process's program, so nobody can write it */
	__u16 is_shared;
};
ASSERT_SIZE(struct code_range, 64);

enum record_type {
	RECORD_SAMPLE,
	RECORD_COUNT,
	RECORD_STACK_PIECE,
	RECORD_NAME_PIECE,
	RECORD_FORK,
	RECORD_PROCESS_EXIT,
	RECORD_THREAD_EXIT,
	RECORD_TASK_CHANGE, /* only for the stream */
	RECORD_NEW_CGROUP,
	RECORD_MISSED_PAGE,
	RECORD_COPY_QUESTION,
	/* The loader makes these of what perf itself writes: */
	RECORD_EXEC,
	RECORD_MMAP,
	RECORD_KERNEL_CODE, /* a BPF program or a trampoline was loaded */
	RECORD_GAP, /* a buffer was so full that records of mappings may be missing from here on */
	RECORD_LOST,
	RECORD_THROTTLED,
};

enum sample_flag {
	SAMPLE_HANDED_OVER = 1 << 0, /* a struct handover follows */
	SAMPLE_BEGINS_WAIT = 1 << 1, /* it has an id in place of a weight, which comes later */
	SAMPLE_OF_CENSUS = 1 << 2,   /* of a thread that was waiting already; no pieces were sent */
	SAMPLE_OF_WAKER = 1 << 3,    /* with SAMPLE_BEGINS_WAIT, but of any task */
};

/*
 * A sample that was not counted in the kernel; the first with each new id is one. It is followed
 * by kernel addresses (__u64), user frames (struct raw_frame) and script frames, each leaf first;
 * then by the ranges of the files that the user frames lie in, and perhaps by a struct handover.
 */
struct sample_record {
	__u8 type;
	__u8 flags;
	__u16 kernel_frames, user_frames, ranges;
	__u32 epoch;
	__u16 script_frames;
	__u8 language; /* if they have been looked for */
	__u8 reserved;
	union {
		__u64 weight;
		__u64 wait;
	};
	struct count_key key;
	struct task_identity task;
};
ASSERT_SIZE(struct sample_record, 152);

/* A count whose ids userspace knows: one that fits no table, or an echo of one that did. */
struct count_record {
	__u8 type;
	__u8 is_echo;
	__u8 reserved[2];
	__u32 epoch;
	struct count_key key;
	struct count count;
};
ASSERT_SIZE(struct count_record, 120);

/* Which stack copy a piece belongs to. */
struct copy_id {
	__u32 workspace;
	__u32 serial;
};

/*
 * All that userspace needs to finish a walk, beside the frames found so far, which the sample has,
 * and the pieces that were sent just before.
 */
struct handover {
	struct walk_state stop; /* from where it goes on */
	struct registers start; /* in case it must begin again, to restore more registers */
	struct copy_id copy;
	__u64 thread_pointer;
	__u64 switches; /* how often the thread has left a CPU, which shows later if it has run */
	__u32 leaf_code;
	__u32 stack_size;     /* SAMPLE_OF_CENSUS: how much to read, from RED_ZONE below sp */
	__u32 has_code;	      /* some pieces are of generated code, at which the walk has failed */
	__u32 skipping_depth; /* then: of a frame whose frame pointer is its caller's, or 0 */
};
ASSERT_SIZE(struct handover, sizeof(struct walk_state) + sizeof(struct registers) + 40);

/* @size bytes of a user stack follow. */
struct stack_piece_record {
	__u8 type;
	__u8 reserved[3];
	__u32 size;
	struct copy_id copy;
	__u64 address;
};
ASSERT_SIZE(struct stack_piece_record, 24);

/* Part of a mapped file that a script walk has needed, and could not read. */
struct missed_page_record {
	__u8 type;
	__u8 reserved[5];
	__u16 size;
	__u32 pid, tid;
	__u64 address;
};
ASSERT_SIZE(struct missed_page_record, 24);

/* Is this anonymous memory a copy of that file's text? See bpf/native/copies.h. */
struct copy_question_record {
	__u8 type;
	__u8 reserved[3];
	__u32 inode; /* as in struct code_range */
	__u32 pid, tid;
	__u64 id;
	__u64 start, end;
};
ASSERT_SIZE(struct copy_question_record, 40);

struct task_record {
	__u8 type;
	__u8 reserved[3];
	__u32 pid, tid;
	/* RECORD_FORK only: */
	__u32 parent;
	__u32 own_pid, parents_own_pid; /* as they know themselves */
};
ASSERT_SIZE(struct task_record, 24);

struct process_verdict {
	__u32 pid;
	__u32 want; /* enum want; 0 if it fails --comm or --cgroup */
};

enum task_change {
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_COMM,
	CHANGE_EXIT,
	CHANGE_CGROUP,
};

/* For the stream alone: what has happened to a thread. */
struct change_record {
	__u8 type;
	__u8 change;  /* enum task_change */
	__u8 is_last; /* CHANGE_EXIT: of its process */
	__u8 reserved;
	__u32 tid;
	struct process_verdict process;
	char comm[COMM_SIZE];
	__u32 parent_pid, parent_tid; /* CHANGE_FORK */
	__u32 status;		      /* CHANGE_EXIT: as wait() gives it */
};
ASSERT_SIZE(struct change_record, 44);
