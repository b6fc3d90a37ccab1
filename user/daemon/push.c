#include "daemon/push.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/push_client.h"
#include "daemon/push_request.h"

#define WAITING_BUDGET	(8 * MIB)
#define CLOSING_TIME_NS (3 * NS_PER_S)

struct pusher {
	const struct push_settings *settings;
	struct push_client *client;
	struct outbox *outbox;
};

static struct error *send_request(void *context, const struct parcel *parcel, struct retry *retry)
{
	struct pusher *pusher = context;
	struct error *error = push_client_call(pusher->client, &parcel->bytes, retry);

	if (!error)
		log_verbose("pushed %zu bytes to %s", parcel->bytes.len, pusher->settings->url);
	else if (realtime_ns() > parcel->start_ns + MAX_PROFILE_AGE_S * NS_PER_S)
		retry->is_wanted = false;
	return error;
}

struct error *pusher_create(struct pusher **result, const struct push_settings *settings)
{
	struct pusher *pusher = must_calloc(1, sizeof(*pusher));
	struct courier courier = { settings->url, send_request, pusher, WAITING_BUDGET };
	struct error *error;

	pusher->settings = settings;
	error = push_client_create(&pusher->client, settings)
			?: outbox_create(&pusher->outbox, courier);
	if (error)
		error_free(pusher_close(pusher));
	else
		*result = pusher;
	return error;
}

struct error *pusher_close(struct pusher *pusher)
{
	struct error *error;

	if (!pusher)
		return NULL;
	if (pusher->client)
		push_client_set_deadline(pusher->client, monotonic_ns() + CLOSING_TIME_NS);
	error = outbox_close(pusher->outbox);
	push_client_destroy(pusher->client);
	free(pusher);
	return error;
}

static void queue_request(void *outbox, byte_vec body, u64 start_ns)
{
	outbox_put(outbox, (struct parcel){ body, start_ns });
}

void pusher_add(struct pusher *pusher, const struct profile *profile)
{
	push_requests_make(profile, pusher->settings, queue_request, pusher->outbox);
}

struct outbox_totals pusher_totals(struct pusher *pusher)
{
	return outbox_totals(pusher->outbox);
}
