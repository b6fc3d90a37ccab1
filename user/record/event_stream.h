/*
 * --events: each event of the targets as a line of JSON, in time order.
 *
 *   recorder -> queue -> the head, once it has its names -> line writer -> file
 *
 * Nothing here waits while the run goes on. A writer that is behind leaves events in the queue, and
 * a full queue counts those that it turns away.
 */
#pragma once

#include "capture/capture.h"
#include "record/tally.h"

struct event_stream;

struct error *event_stream_create(struct event_stream **result, const char *path,
				  const struct target_settings *target,
				  const struct sampling_settings *sampling);
/* After the recorder, whose jobs point into it. */
void event_stream_destroy(struct event_stream *stream);

/* The recorder calls these three. The run has one tally, which must last until _detach(). */
void event_stream_attach(struct event_stream *stream, struct capture *capture, struct tally *tally,
			 struct symbolizer *symbolizer);
/* For an EVENT_SAMPLE, returns where its placement is to go, or NULL. */
struct placement *event_stream_take(struct event_stream *stream, const struct event *event);
/* The tally must have nothing unfinished. */
void event_stream_detach(struct event_stream *stream);

/* Call _work() after the recorder's, when the descriptor is readable, and again if it says so. */
int event_stream_fd(const struct event_stream *stream);
bool event_stream_work(struct event_stream *stream);

/* After _detach(), while the profile lasts. Writes what a reader takes in a moment. */
void event_stream_finish(struct event_stream *stream);
/* After _finish(): the events that were not written, for any cause. */
u64 event_stream_lost(const struct event_stream *stream);
