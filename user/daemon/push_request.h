/*
 * A profile as the bodies of calls to Pyroscope's push.v1.PusherService/Push.
 *
 * The server would make a series of each combination of sample labels, and allows a tenant 5,000.
 * So samples go without labels, sorted into series by the few that have few values.
 */
#pragma once

#include "daemon/push_settings.h"
#include "model/profile.h"

/* Takes the bytes. */
typedef void push_request_taker(void *context, byte_vec body, u64 start_ns);

/* Makes as many requests as the server's default limits call for, and none without samples. */
void push_requests_make(const struct profile *profile, const struct push_settings *settings,
			push_request_taker *take, void *context);
