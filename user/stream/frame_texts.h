/* The frames of the stream's stacks, as JSON that is made once for each location and name. */
#pragma once

#include "format/json_writer.h"
#include "model/profile.h"

struct frame_texts {
	const struct profile *profile;
	struct interner texts;
	VEC(struct location_text) by_location;
	u32_vec path; /* of the stack at hand */
};

void frame_texts_init(struct frame_texts *frames, const struct profile *profile);
void frame_texts_deinit(struct frame_texts *frames);

/* Adds the frames of @stack to the open array, root first. */
void frame_texts_write(struct frame_texts *frames, struct json_writer *json, u32 stack);
