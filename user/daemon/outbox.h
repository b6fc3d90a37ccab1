/*
 * Bytes on their way to a place that may be slow, full or down. Threads of the outbox's own
 * deliver them, and try again after a growing pause. Memory is bounded: when the queue is full,
 * the oldest parcels make room, and are counted.
 *
 * The parcels of one lane go in order, one at a time, and never wait for those of another.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct parcel {
	byte_vec bytes;
	u64 start_ns; /* of the profile in it, in Unix time */
	u64 lane;
};

typedef VEC(struct parcel) parcel_vec;

struct retry {
	bool is_wanted;
	bool pauses_all; /* the place is down, so other retries would fare no better */
	u64 after_ns;	 /* at the earliest */
};

struct courier {
	const char *place; /* for messages: "the folder /var/lib/profile" */
	/* On the outbox's thread of that number. A failure is final, unless it sets @retry. */
	struct error *(*deliver)(void *context, u32 thread, const struct parcel *parcel,
				 struct retry *retry);
	void *context;
	size_t budget; /* for the parcels that wait */
	u32 threads;
};

struct outbox_totals {
	u64 delivered;
	u64 retried;
	u64 refused; /* for good */
	u64 dropped; /* to make room */
	u64 waiting;
};

struct outbox;

struct error *outbox_create(struct outbox **result, struct courier courier);
/* Makes one more attempt at what waits, and fails if anything is left. Safe on NULL. */
struct error *outbox_close(struct outbox *outbox);

/* These two may be called from any thread. _put takes the parcels' bytes. */
void outbox_put(struct outbox *outbox, const struct parcel *parcels, size_t count);
struct outbox_totals outbox_totals(struct outbox *outbox);
