/*
 * The figures behind the summary of waits: the longest ones, and what ended them. docs/waits.md has
 * the rules for which are idle, and for the order of causes.
 */
#pragma once

#include "model/view.h"

/* Its strings are the view's, but for the names of threads. */
struct ranked_wait {
	string_id waiter; /* a function; none for a cause that is a task */
	string_id waker;  /* for a cause: a function, or the label of what is no task */
	u32 waker_kind;
	u32 is_idle;
	/* Not part of the key: */
	u64 value; /* for a cause, only up to the wake-ups */
	struct waits waits;
	string_id waiting_in, thread, waker_thread; /* of the longest */
};

typedef VEC(struct ranked_wait) ranked_wait_vec;

struct wait_ranking {
	struct waits all;
	u32 idle_threads;
	u64 idle;
	ranked_wait_vec longest; /* one for each function; the idle last */
	ranked_wait_vec causes;	 /* empty without wakers */
};

void wait_ranking_init(struct wait_ranking *ranking, struct view *view);
void wait_ranking_deinit(struct wait_ranking *ranking);
