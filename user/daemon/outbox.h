/*
 * Bytes on their way to a place that may be slow, full or down. A thread of the outbox's own
 * delivers them in order, and tries again after a growing pause. Memory is bounded: when the queue
 * is full, the oldest parcels make room, and are counted.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct parcel {
	byte_vec bytes;
	u64 start_ns; /* of the profile in it, since the epoch */
};

struct retry {
	bool is_wanted;
	u64 after_ns; /* at the earliest */
};

struct courier {
	const char *place; /* for messages: "the folder /var/lib/profile" */
	/* On the outbox's thread. A failure is final, unless it asks for a @retry. */
	struct error *(*deliver)(void *context, const struct parcel *parcel, struct retry *retry);
	void *context;
	size_t budget; /* for the parcels that wait */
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

/* These two may be called from any thread. _put takes the bytes. */
void outbox_put(struct outbox *outbox, struct parcel parcel);
struct outbox_totals outbox_totals(struct outbox *outbox);
