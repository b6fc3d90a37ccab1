/*
 * Code is what a code id stands for, and what frames lie in: a binary, or the instance of a runtime
 * in one process. Each of those starts with a struct code, which is its lifetime:
 *
 *   listed -> leaving -> retired -> freed
 *
 * A hold keeps it from being retired, so a job may use what it has open. A reference keeps it only
 * from being freed. Both are for the main thread to take and to give up.
 */
#pragma once

#include <stdatomic.h>

#include "files/stalls.h"

/* No more than this hold descriptors, those on their way to being listed included. */
#define MAX_PINNED 1024

/* What all code of a run shares. */
struct code_pool {
	u32 last_serial;
	struct stalls stalls;
	int highest_fd;	    /* that code may keep */
	atomic_uint pinned; /* how many hold descriptors */
	bool ran_short;	    /* of room for them, at some time */
};

struct code {
	u32 serial;	   /* never reused */
	bool is_generated; /* it is a struct instance, and else a struct binary */
	bool is_pinned;
	bool leaving; /* the kernel has forgotten it, and it is to be retired */
	bool retired; /* closed and unlisted */
	u32 references, holds;
	u64 used_ns;
};

void code_pool_init(struct code_pool *pool);
void code_pool_deinit(struct code_pool *pool);
/* Whether one more may keep its descriptors, of which @highest_fd is the highest. */
bool code_pool_has_room(struct code_pool *pool, int highest_fd);
/* Warns, once, that a file goes unpinned. */
void code_pool_note_limit(struct code_pool *pool);

/* For whoever lists it, who has the first reference until _retire. It must be from malloc(). */
void code_list(struct code *code, struct code_pool *pool, bool is_pinned);
void code_retire(struct code *code, struct code_pool *pool);

/* These four take NULL. A hold is a reference too. */
struct code *code_get(struct code *code);
void code_put(struct code *code);
struct code *code_hold(struct code *code);
void code_release(struct code *code);

/* A code id for what the kernel has not met. Its own ids are odd. */
static inline u64 own_code_id(const struct code *code)
{
	return (u64)code->serial << 1;
}
