/*
 * --events: each sample, fork, exec, mapping and exit of the targets as a line of JSON, in time
 * order.
 *
 *   recorder -> queue -> the head, once it has its names -> line writer -> file
 *
 * Nothing here waits while the run goes on. A writer that is behind leaves lines in the queue, and
 * a full queue counts those that it turns away.
 */
#pragma once

#include "capture/capture.h"
#include "collect/tally_names.h"
#include "model/frame_choice.h"

struct stream;

struct error *stream_create(struct stream **result, const char *path, enum frame_choice frames,
			    const struct target_settings *target,
			    const struct sampling_settings *sampling);
/* After the recorder, whose jobs point into it. */
void stream_destroy(struct stream *stream);

/* The recorder calls these three. The run has one tally, which must last until _detach(). */
void stream_attach(struct stream *stream, struct capture *capture, struct tally *tally,
		   const struct services *services);
/* For a sample, returns where its placement is to go, or NULL. */
struct placement *stream_take(struct stream *stream, const struct record *record);
/* The tally must have nothing unfinished. */
void stream_detach(struct stream *stream);

/* Call _work() after the recorder's, when the descriptor is readable, and again if it says so. */
int stream_fd(const struct stream *stream);
bool stream_work(struct stream *stream);

/* After _detach(), while the profile lasts. Writes what a reader takes in a moment. */
void stream_finish(struct stream *stream);
/* After _finish(): the lines that were not written, for any cause. */
u64 stream_lost(const struct stream *stream);
