#include "daemon/outbox.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/log.h"

#define FIRST_PAUSE_NS	 (250 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_S)
/* Many empty parcels are not free either. */
#define PARCEL_OVERHEAD 256

struct outbox {
	struct courier courier;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct parcel) queue; /* oldest first; the thread holds one more while it is at work */
	size_t queued_bytes;
	struct outbox_totals totals;
	bool closing;
	struct error *trouble; /* the thread's: the latest failure, if no success has followed */
};

static struct parcel take_oldest(struct outbox *outbox)
{
	struct parcel *items = outbox->queue.items, oldest = items[0];

	memmove(items, items + 1, --outbox->queue.len * sizeof(oldest));
	outbox->queued_bytes -= oldest.bytes.cap + PARCEL_OVERHEAD;
	return oldest;
}

/* A trouble that lasts is logged once, and so is its end. */
static void note_outcome(struct outbox *outbox, struct error *error, bool retry)
{
	if (error && (!outbox->trouble || strcmp(error->message, outbox->trouble->message) != 0))
		log_warning("%s (%s)", error->message,
			    retry ? "profiles wait in memory meanwhile" : "that profile is lost");
	else if (!error && outbox->trouble)
		log_notice("%s takes profiles again", outbox->courier.place);
	error_free(outbox->trouble);
	outbox->trouble = error;
}

/* Up to half as long again, so that a fleet does not come back all at once. */
static void pause_for(struct outbox *outbox, u64 ns)
{
	u64 now = monotonic_ns(), until = now + ns + now % (ns / 2);
	struct timespec deadline = { (time_t)(until / NS_PER_S), (long)(until % NS_PER_S) };

	while (!outbox->closing &&
	       !pthread_cond_clockwait(&outbox->changed, &outbox->lock, CLOCK_MONOTONIC, &deadline))
		continue;
}

/* Called with the lock held, which it drops meanwhile. False if it gave up for the closing. */
static bool deliver(struct outbox *outbox, const struct parcel *parcel)
{
	for (u64 pause = FIRST_PAUSE_NS;; pause = MIN(2 * pause, LONGEST_PAUSE_NS)) {
		bool is_last_try = outbox->closing;
		struct retry retry = { 0 };
		struct error *error;

		pthread_mutex_unlock(&outbox->lock);
		error = outbox->courier.deliver(outbox->courier.context, parcel, &retry);
		note_outcome(outbox, error, retry.is_wanted);
		pthread_mutex_lock(&outbox->lock);
		if (!error || !retry.is_wanted) {
			++*(error ? &outbox->totals.refused : &outbox->totals.delivered);
			outbox->totals.waiting--;
			return true;
		}
		if (is_last_try)
			return false;
		outbox->totals.retried++;
		pause_for(outbox, MAX(pause, retry.after_ns));
	}
}

static void *serve(void *argument)
{
	struct outbox *outbox = argument;
	bool goes_on = true;

	pthread_mutex_lock(&outbox->lock);
	while (goes_on && (outbox->queue.len || !outbox->closing)) {
		if (outbox->queue.len) {
			struct parcel parcel = take_oldest(outbox);

			goes_on = deliver(outbox, &parcel);
			vec_deinit(&parcel.bytes);
		} else {
			pthread_cond_wait(&outbox->changed, &outbox->lock);
		}
	}
	pthread_mutex_unlock(&outbox->lock);
	return NULL;
}

struct error *outbox_create(struct outbox **result, struct courier courier)
{
	struct outbox *outbox = must_calloc(1, sizeof(*outbox));

	outbox->courier = courier;
	pthread_mutex_init(&outbox->lock, NULL);
	pthread_cond_init(&outbox->changed, NULL);
	errno = pthread_create(&outbox->thread, NULL, serve, outbox);
	if (errno) {
		free(outbox);
		return error_errno("cannot start a thread for %s", courier.place);
	}
	*result = outbox;
	return NULL;
}

struct error *outbox_close(struct outbox *outbox)
{
	struct error *error = NULL;

	if (!outbox)
		return NULL;
	pthread_mutex_lock(&outbox->lock);
	outbox->closing = true;
	pthread_cond_signal(&outbox->changed);
	pthread_mutex_unlock(&outbox->lock);
	pthread_join(outbox->thread, NULL);

	if (outbox->totals.waiting)
		error = error_wrap(outbox->trouble, "%" PRIu64 " profile%s never reached %s",
				   outbox->totals.waiting, outbox->totals.waiting == 1 ? "" : "s",
				   outbox->courier.place);
	else
		error_free(outbox->trouble);
	vec_for_each(parcel, &outbox->queue)
		vec_deinit(&parcel->bytes);
	vec_deinit(&outbox->queue);
	free(outbox);
	return error;
}

void outbox_put(struct outbox *outbox, struct parcel parcel)
{
	u64 dropped = 0;

	parcel.bytes.cap = MAX(parcel.bytes.len, 1);
	parcel.bytes.items = must_reallocarray(parcel.bytes.items, parcel.bytes.cap, 1);
	pthread_mutex_lock(&outbox->lock);
	outbox->queued_bytes += parcel.bytes.cap + PARCEL_OVERHEAD;
	for (; outbox->queue.len && outbox->queued_bytes > outbox->courier.budget; dropped++)
		free(take_oldest(outbox).bytes.items);
	vec_push(&outbox->queue, parcel);
	outbox->totals.dropped += dropped;
	outbox->totals.waiting += 1 - dropped;
	pthread_cond_signal(&outbox->changed);
	pthread_mutex_unlock(&outbox->lock);
	if (dropped)
		log_warning("%" PRIu64
			    " of the profiles that waited for %s were dropped to make room",
			    dropped, outbox->courier.place);
}

struct outbox_totals outbox_totals(struct outbox *outbox)
{
	struct outbox_totals totals;

	pthread_mutex_lock(&outbox->lock);
	totals = outbox->totals;
	pthread_mutex_unlock(&outbox->lock);
	return totals;
}
