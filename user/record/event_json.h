/* The lines of the event stream. */
#pragma once

#include "capture/settings.h"
#include "record/event_frames.h"
#include "record/event_queue.h"

/* A sample must have been placed. */
void event_write_json(FILE *out, const struct queued_event *event, struct event_frames *frames,
		      const struct sampling_settings *sampling);
