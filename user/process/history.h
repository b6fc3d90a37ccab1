/*
 * What has happened in an address space that the names of its generated code depend on, latest
 * first. A forked child goes on from its parent's. NULL is a history of which nothing is known.
 */
#pragma once

#include "process/origin.h"

enum happening {
	HAPPENED_EXEC,
	HAPPENED_FORK,
	HAPPENED_JITDUMP, /* was mapped, perhaps only for a moment */
};

/* How far the parent had got with its perf map, as soon after a fork as we could look. */
struct map_mark {
	bool is_set;
	bool is_missed;		       /* we did not look, and the parent could write on */
	struct file_identity identity; /* zeroes if it had none */
	u64 tail_hash;
};

struct history {
	enum happening what;
	u64 time_ns;		      /* of its record */
	u32 parent;		      /* HAPPENED_FORK */
	struct mapping jitdump;	      /* HAPPENED_JITDUMP */
	struct map_mark mark;	      /* HAPPENED_FORK; for the inspector's thread */
	u32 own_pid, parents_own_pid; /* HAPPENED_FORK: as they know themselves; or 0 */
	/* HAPPENED_FORK: of the parent's layout. Both are NULL if that is in doubt. */
	struct address_space *recorded;
	struct origin *origin;
	struct history *earlier;
	u32 references, length;
};

/* Takes the references in @latest. A history that grows too long begins anew. */
void history_add(struct history **history, struct history latest);
struct history *history_get(struct history *history);
void history_put(struct history *history);
