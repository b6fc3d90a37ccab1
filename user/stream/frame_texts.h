/*
 * The frames of the stream's stacks, as JSON that is made once for each location.
 *
 * A tally names the code of a live JIT only at its end. Until then the stream asks for itself, and
 * keeps the answers out of the profile.
 */
#pragma once

#include "collect/tally.h"
#include "format/json_writer.h"

struct frame_texts {
	const struct profile *profile;
	struct interner texts;
	VEC(struct location_text) by_location;
	u32_vec path; /* of the stack at hand */
};

void frame_texts_init(struct frame_texts *frames, const struct profile *profile);
/* The symbolizer must have finished its jobs. */
void frame_texts_deinit(struct frame_texts *frames);

/* Whether all of @stack has names. Asks for those that the tally would keep it waiting for. */
bool frame_texts_ready(struct frame_texts *frames, const struct tally *tally,
		       struct symbolizer *symbolizer, u32 stack);
/* Adds the frames of @stack to the open array, root first. */
void frame_texts_write(struct frame_texts *frames, struct json_writer *json, u32 stack);
