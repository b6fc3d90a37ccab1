/* The live processes that we track, each with its layout as of the record being handled. */
#pragma once

#include "process/layout.h"
#include "process/pinning.h"

struct process {
	u32 pid;
	u32 parent; /* 0 if we did not see the fork */
	struct layout layout;
	u64 since_ns;	   /* from when its layout has had every record */
	u64 next_read_ns;  /* before which its origin is not read again */
	size_t first_size; /* of what was recorded, when it was inherited */
	u64 paid_off_ns;   /* when its searches for moved text will have been made up for */
	u64 moving_text;   /* where memory has last replaced a file's, until it is mapped again */
	u64 image;	   /* as its last held sample had it; or 0 */
	bool is_bystander; /* known only for having woken a target */
	bool missed;	   /* it was gone at the last sweep */
};

/* Times are those of the records. */
struct processes {
	struct table by_pid;
	bool track_all; /* else only those that were added, and their descendants */
	u64 now_ns;	/* of the record being handled */
	u64 gap_end_ns; /* records up to this time may be missing */
	struct inspector *inspector;
	struct stalls *stalls;		/* for the files that text may have been moved from */
	VEC(struct reading *) readings; /* of origins, under way */
	/* Handles every record up to the present. Without it, nothing from /proc is believed. */
	void (*catch_up)(void *context);
	void *context;
};

void processes_init(struct processes *processes, bool track_all, struct inspector *inspector);
/* Finish the inspector's jobs first. */
void processes_deinit(struct processes *processes);

/* Pointers to processes last until one is added or removed. */
struct process *processes_find(const struct processes *processes, u32 pid);
struct process *processes_add(struct processes *processes, u32 pid);

/* Returns the child. */
struct process *processes_fork(struct processes *processes, u32 parent, u32 child);
void processes_exec(struct processes *processes, u32 pid);
void processes_map(struct processes *processes, u32 pid, const struct mapping_report *report);
void processes_exit(struct processes *processes, u32 pid);

/* Records may be missing from now until @end_ns. Afterwards each layout begins anew. */
void processes_note_gap(struct processes *processes, u64 end_ns);
/* The same for a process that the kernel saw otherwise than we, though not too often. */
void processes_correct(struct processes *processes, u32 pid);
/* Has its next sample set off a search. False if it has given cause too often. */
bool processes_seek_moved_text(struct processes *processes, u32 pid);
/* Removes those whose exit we missed. Handle all waiting records between two sweeps. */
void processes_sweep(struct processes *processes);

/* The thread's layout, until the next record. What is unread of it goes to the inspector. */
const struct layout *processes_layout(struct processes *processes, struct thread_id thread);
struct code_owner processes_owner(const struct processes *processes, struct thread_id thread);
