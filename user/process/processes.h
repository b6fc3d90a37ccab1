/*
 * The live processes that we track, each with its address space as of the event being handled.
 *
 * Events build the address space of a process that starts during the run. That of an older one is
 * read from /proc when it is first needed, and so is every one after events were lost.
 */
#pragma once

#include "process/address_space.h"

struct process {
	u32 pid;
	u32 parent; /* 0 if we did not see the fork */
	struct address_space *space;
	size_t first_size; /* of @space, as it was read or inherited */
	bool complete;	   /* @space has every mapping */
	bool missed;	   /* it was gone at the last sweep */
	u64 reread_ns;	   /* when /proc last had to correct it */
};

struct processes {
	struct table by_pid;
	bool track_all; /* else only those that were added, and their descendants */
};

void processes_init(struct processes *processes, bool track_all);
void processes_deinit(struct processes *processes);

/* Pointers to processes last until one is added or removed. */
struct process *processes_find(const struct processes *processes, u32 pid);
struct process *processes_add(struct processes *processes, u32 pid);

void processes_fork(struct processes *processes, u32 parent, u32 child);
void processes_exec(struct processes *processes, u32 pid);
void processes_map(struct processes *processes, u32 pid, const struct mapping_report *report);
void processes_exit(struct processes *processes, u32 pid);

/* After lost events: no address space can be trusted to be complete. */
void processes_distrust(struct processes *processes);
/* Removes those whose exit we missed. Handle all waiting events between two sweeps. */
void processes_sweep(struct processes *processes);

/* Reads /proc if the address space is not complete. @tid is a thread that may still live. */
void process_complete(struct process *process, u32 tid);
/* Reads /proc because the address space was found to be wrong, though not too often. */
void process_correct(struct process *process, u32 tid);
