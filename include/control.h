/* How userspace steers the BPF programs, and the figures that it reads from them. */
#pragma once

#include "records.h"

#define MAX_METRICS 256
/* Programs nest: a task, perhaps preempted, an interrupt, and a counter's NMI. */
#define MAX_WORKSPACES_PER_CPU 4

/* The cookie with which a program is attached to an event. */
union trigger_cookie {
	struct {
		__u32 metric;
		__u32 weight; /* of one sample; 0 for the period that perf has chosen */
	};
	__u64 word;
};
ASSERT_SIZE(union trigger_cookie, 8);

/*
 * A glob as a bit-parallel automaton: bit n of its state is set when the first n elements of the
 * pattern have matched.
 */
struct comm_glob {
	__u16 accepts[256]; /* for each byte, the states that it may enter */
	__u16 stars;	    /* the states that a '*' follows */
	__u16 matched;
	__u32 reserved;
};

/* Fixed before loading, so that the verifier drops what a run does not use. */
struct bpf_settings {
	__u64 hash_seed;
	__u64 cgroup; /* the id of the one that --cgroup names, or 0 */
	__u64 min_wait_ns;
	__u64 step_ns; /* of --timeline, or 0 */
	__u32 own_pid;
	__u32 pid_namespace; /* its inode, or 0 for the initial one */
	__u32 max_depth;
	__u32 stack_copy_limit;
	__u16 workspaces_per_cpu;
	__u16 page_shift;
	__u8 only_wanted; /* the `wanted` map chooses the targets */
	__u8 follow_forks;
	__u8 match_comm;
	__u8 match_cpu;
	__u8 include_idle;
	__u8 user_stacks;
	__u8 kernel_stacks;
	__u8 use_tables;
	__u8 echo_counts; /* for the stream */
	__u8 times_waits;
	__u8 wait_metric;
	__u8 seen_shift; /* turns an id into an index of `seen` */
	__u8 script_stacks;
	__u8 wakers;
	__u8 only_chosen_cgroups;
	__u8 reserved[5];
	struct comm_glob comm;
};
ASSERT_SIZE(struct bpf_settings, 592);

enum stage {
	STAGE_OFF,
	STAGE_PREPARING, /* waits are followed, though their time does not count yet */
	STAGE_SAMPLING,
};

/* Written by userspace during the run. One word, so that a sample sees all of it change at once. */
union bpf_phase {
	struct {
		__u32 epoch;  /* numbers the profile that samples go to */
		__u16 memory; /* when this or the epoch changes, every id is sent again */
		__u8 side;    /* the count table in use */
		__u8 stage;   /* enum stage */
	};
	__u64 word;
};
ASSERT_SIZE(union bpf_phase, 8);

/* Waits count between @start_ns and @end_ns, each of which is ~0 until it has come. */
struct bpf_timeline {
	__u64 start_ns, end_ns;
	__u64 epoch_ns;	    /* when the present epoch began */
	__u64 origin_ns[2]; /* from which an epoch's times are counted, by its parity */
};

/* Who ended a thread's last sleep: ids, like those of waits. */
struct wake_up {
	__u64 waker;
	__u64 holder;  /* if the waker only passed a lock on, who had kept both waiting; else 0 */
	__u64 head_ns; /* when the holder, or else the waker, let go */
	__u64 object;  /* the address that the system call slept on, or 0 */
	__u64 place;   /* the innermost function of a script, or 0 */
};

/* The values of the `waits` map. bpf/triggers/waits.h says how a wait is timed. */
struct wait {
	__u64 stamp;	/* when it began; 0 while the thread runs */
	__u64 id;	/* 0 if its description was lost; unused with STAMP_OF_CENSUS */
	__u64 runtime;	/* of the thread, when it began */
	__u64 woken_ns; /* 0 once it has run again */
	/* The map has room for the rest only with --wakers: */
	struct wake_up wake_up;
	/* One that short sleeps since, perhaps under the lock, have not displaced. */
	struct wake_up earlier;
	__u64 earlier_length;
};

/* The values of the `wanted` map, whose keys are pids and tids. */
enum want {
	WANT_PROCESS = 1 << 0,
	WANT_AFTER_EXEC = 1 << 1,   /* with WANT_PROCESS: not while it is still a copy of us */
	WANT_SOME_THREADS = 1 << 2, /* of this process: those with WANT_THREAD */
	WANT_THREAD = 1 << 3,
};

#define NO_TABLE 0xffffffffU
/* In the place of a table, for an image whose generated code is named by the time of a sample. */
#define WANTS_TIMES (NO_TABLE - 1)

/* The values of the `files` map, whose keys are code ids. */
struct known_file {
	__u32 table; /* an index in `tables`, or NO_TABLE */
	__u32 used;  /* set by the kernel, cleared by userspace */
};
ASSERT_SIZE(struct known_file, 8);

#define MAX_COPY_ANSWERS 1024
/* The part of a question's id that does not depend on the bytes in the range. */
#define PLACE_OF_QUESTION(id) ((id) & ~0xffffffffULL)

/* The values of the `copies` map, whose keys are ids for a yes and places for a no. */
struct copy_answer {
	__u64 offset;	       /* in the file, of the start of the copy */
	__u64 denied_until_ns; /* not 0 if it is no copy */
};
ASSERT_SIZE(struct copy_answer, 16);

/*
 * A workspace's lock and running totals. Only the program that holds it writes here, so nothing
 * else needs an atomic operation, and CPUs share no cache line.
 */
struct workspace_status {
	__u64 turn; /* odd while held */
	__u64 taken;
	__u64 sent;
	__u64 dropped;	/* the buffer was full */
	__u64 inserted; /* new entries in a count table */
	__u64 user_stacks;
	__u64 walked; /* user stacks that the kernel finished */
} __attribute__((aligned(64)));
ASSERT_SIZE(struct workspace_status, 64);

/* Totals of the rare losses, which all CPUs share. */
struct bpf_losses {
	__u64 busy;	    /* samples that found every workspace of their CPU held */
	__u64 untracked;    /* children that could not be followed */
	__u64 untimed;	    /* waits of threads that found no room in the `waits` map */
	__u64 strange_tree; /* not 0 if the kernel's tree of mappings has another layout */
	__u64 lost_weight[2][MAX_METRICS]; /* by the parity of the epoch */
};
