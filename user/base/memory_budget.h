/*
 * How a run shares out the memory that its cgroup allows. Without a limit, each share is the most
 * that is of use. docs/scale.md has the rules.
 *
 * The shares size what is allocated at the start, and say when to let go of what is old. They do
 * not add up to a guarantee, and other processes may be under the same limit. So what is large,
 * a file's tables or a worker's work, is also checked against the room that is left at that time.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/memory_limit.h"

#define MOST_WORKERS 2

struct memory_shares {
	u64 buffers;	   /* of all CPUs */
	u64 maps;	   /* those that grow with the number of CPUs */
	u64 tables;	   /* unwind tables in the kernel */
	u64 symbols;	   /* of all files and JITs */
	u64 waiting_walks; /* stack copies that wait for an unwind table */
	u64 reserve; /* never given to tables or workers: for the profile, and all small things */
	u32 workers; /* that may run at once */
};

struct memory_budget {
	struct memory_limit limit;
	struct memory_shares shares;
	/* Our maps and tables. A cgroup's own figure mixes them with caches that give way. */
	_Atomic u64 in_kernel;
	u64 kills_at_start;
};

/* @available is UINT64_MAX where there is no limit. */
struct memory_shares share_out_memory(u64 available);

void memory_budget_init(struct memory_budget *budget);
void memory_budget_deinit(struct memory_budget *budget);
/* Fails if the limit is so low that the kernel would kill a recording. */
struct error *memory_budget_check(const struct memory_budget *budget);
/* A killed process has only its status 137 to show, and we may have been the cause. */
void memory_budget_warn_of_kills(const struct memory_budget *budget);

/*
 * What may be allocated now; UINT64_MAX if there is no limit, or no @budget. @worker is the one
 * that runs, or 0. For any thread.
 */
u64 memory_budget_room(const struct memory_budget *budget, pid_t worker);
