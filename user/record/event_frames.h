/*
 * The frames of the event stream's stacks, as JSON that is made once for each location.
 *
 * A tally names the code of a live JIT only at its end. Until then the stream asks for itself, and
 * keeps the answers out of the profile.
 */
#pragma once

#include "format/json_writer.h"
#include "record/tally.h"

struct event_frames {
	const struct profile *profile;
	struct interner texts;
	VEC(struct location_text) by_location;
	u32_vec path; /* of the stack at hand */
};

void event_frames_init(struct event_frames *frames, const struct profile *profile);
/* The symbolizer must have finished its jobs. */
void event_frames_deinit(struct event_frames *frames);

/* Whether all of @stack has names. Asks for those that the tally would keep it waiting for. */
bool event_frames_ready(struct event_frames *frames, const struct tally *tally,
			struct symbolizer *symbolizer, u32 stack);
/* Adds the frames of @stack to the open array, root first. */
void event_frames_write(struct event_frames *frames, struct json_writer *json, u32 stack);
