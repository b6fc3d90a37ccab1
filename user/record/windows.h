/*
 * Profiles of stretches of one long recording. The stretches may overlap: the recording is cut
 * wherever one begins or ends, and each is the sum of its slices. So no sample falls between two
 * windows that follow each other, and none counts in both.
 */
#pragma once

#include "record/recorder.h"

/* Owns the profile. */
typedef void window_handler(void *context, struct profile *profile);

struct window_request {
	u64 duration_ns;
	bool repeats; /* the next begins as this one ends */
	window_handler *done;
	void *context;
};

/* Set the recorder, which must have started, and zero the rest to begin. */
struct windows {
	struct recorder *recorder;
	VEC(struct window) all;
	u32 open_slice, next_taken; /* slices count from 0 */
	bool has_run;		    /* else a window begins with the recording */
};

/* Calls no handler. */
void windows_deinit(struct windows *windows);

/* It begins now. It ends early if it would outgrow the bound on a profile's memory. */
void windows_open(struct windows *windows, struct window_request request);
/* Those that were opened with @context end at the next windows_work(). */
void windows_end_early(struct windows *windows, const void *context);

/* These take the place of the recorder's in its user's loop. _work calls the handlers. */
int windows_timeout_ms(const struct windows *windows);
void windows_work(struct windows *windows);

/* Ends the recording and every window, and calls the handlers. */
void windows_finish(struct windows *windows);
