/*
 * Who may have listed the generated code of a process: itself, and those that it was forked from
 * with no exec() between. And the jitdumps that they have mapped.
 */
#pragma once

#include "process/layout.h"
#include "runtime/jitdump/dump.h"

#define MAX_JITDUMPS 8

struct generation {
	u32 pid;
	u64 began_ns;		    /* by the kernel's clock; 0 if we did not see that */
	struct period forked;	    /* the generation after it; zeroes for the process itself */
	const struct history *fork; /* if we saw it */
	struct map_place place;
	u32 own_pid;  /* as a record of a fork has it; or 0 */
	bool is_lost; /* what it has listed is, and may have taken the place of older code */
	bool is_layout_known; /* that in @fork, which then changes no more */
};

struct mapped_dump {
	u64 start, end, inode;
	char *path;
	int generation; /* -1 if only the pid in its name tells */
};

struct lineage {
	struct history *history;			/* a reference */
	struct generation generations[MAX_GENERATIONS]; /* the process first */
	u32 count;
	bool is_whole; /* it reaches back to an exec() */
	struct mapped_dump dumps[MAX_JITDUMPS];
	u32 dump_count;
};

/* What the records tell. For the main thread. */
void lineage_init(struct lineage *lineage, const struct layout *layout);
void lineage_deinit(struct lineage *lineage);

/* False if it is known that @forebear had no generated code at @address when it forked. */
bool may_have_bequeathed(const struct generation *forebear, u64 address);

/* The rest waits for the inspector. */

/* Adds what /proc tells, and finds their places. False if the process does not answer. */
bool lineage_complete(struct lineage *lineage, const struct code_owner *owner,
		      struct stalls *stalls);
/* NULL if it is out of reach. Sets *@generation, to @lineage->count if that is not known. */
struct jitdump *lineage_pin_dump(const struct lineage *lineage, const struct mapped_dump *mapped,
				 const struct code_owner *owner, u32 *generation);

/* The Unix time of one by the kernel's clock. */
u64 unix_time_at(u64 kernel_ns);
