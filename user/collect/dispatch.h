/* Hands each record and count of a capture to the part of the recording that it concerns. */
#pragma once

#include "collect/epochs.h"
#include "collect/intake.h"
#include "record/targets.h"
#include "stream/stream.h"

/* Set the first three pointers and zero the rest to start. */
struct dispatch {
	struct epochs *epochs;
	struct intake *intake;
	struct targets *targets;
	struct stream *stream; /* or NULL */
	u64 lost_records;
	u64 crowded_ns; /* since when a census has been waiting for room; or 0 */
	bool has_stopped;
	bool warned_of_throttling;
};

struct capture_handlers dispatch_handlers(struct dispatch *dispatch);

/* For processes.catch_up, with a struct dispatch. */
void dispatch_catch_up(void *context);
