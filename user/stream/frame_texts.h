/* The frames of the stream's stacks, as JSON that is made once for each location and name. */
#pragma once

#include "format/json_writer.h"
#include "model/frame_choice.h"

struct frame_texts {
	const struct profile *profile; /* for the caller to set */
	enum frame_choice choice;
	struct interner texts;
	VEC(struct location_text) by_location;
	struct chosen_stack chosen; /* the one at hand */
};

void frame_texts_init(struct frame_texts *frames, enum frame_choice choice);
void frame_texts_deinit(struct frame_texts *frames);

/* Adds the frames of @sample to the open array, root first. */
void frame_texts_write(struct frame_texts *frames, struct json_writer *json,
		       const struct sample *sample);
