/* The lines of the stream. */
#pragma once

#include "capture/settings.h"
#include "stream/frame_texts.h"
#include "stream/line_queue.h"

/* A sample must have been placed. */
void line_write_json(FILE *out, const struct line *line, struct frame_texts *frames,
		     const struct sampling_settings *sampling);
