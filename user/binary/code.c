#include "binary/code.h"

#include <limits.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

/* Kept free, since only pinning a file again shows that we have it already. */
#define PINS_IN_PASSING 32

void code_pool_init(struct code_pool *pool)
{
	*pool = (struct code_pool){ .stalls = NO_STALLS, .highest_fd = INT_MAX };
}

void code_pool_deinit(struct code_pool *pool)
{
	stalls_deinit(&pool->stalls);
}

static void warn_once(struct code_pool *pool, const char *cause, const char *cure)
{
	if (!pool->ran_short)
		log_warning("%s, so the frames of some files have neither names nor callers; %s",
			    cause, cure);
	pool->ran_short = true;
}

void code_pool_note_limit(struct code_pool *pool)
{
	warn_once(pool, "more files are in use at once than can be kept open",
		  "narrow the target, or lower -F");
}

bool code_pool_has_room(struct code_pool *pool, int highest_fd)
{
	/* The kernel gives out the lowest free number, so that number says how many are in use. */
	if (highest_fd > pool->highest_fd)
		warn_once(pool, "out of file descriptors", "raise the limit with ulimit -n");
	else if (pool->pinned >= MAX_PINNED - PINS_IN_PASSING)
		code_pool_note_limit(pool);
	else
		return true;
	return false;
}

void code_list(struct code *code, struct code_pool *pool, bool is_pinned)
{
	code->serial = ++pool->last_serial;
	code->is_pinned = is_pinned;
	code->references = 1;
	code->used_ns = monotonic_ns();
	pool->pinned += is_pinned;
}

void code_retire(struct code *code, struct code_pool *pool)
{
	pool->pinned -= code->is_pinned;
	code->is_pinned = false;
	code->retired = true;
	code_put(code);
}

struct code *code_get(struct code *code)
{
	if (code)
		code->references++;
	return code;
}

void code_put(struct code *code)
{
	if (code && !--code->references)
		free(code);
}

struct code *code_hold(struct code *code)
{
	if (code)
		code->holds++;
	return code_get(code);
}

void code_release(struct code *code)
{
	if (code)
		code->holds--;
	code_put(code);
}
