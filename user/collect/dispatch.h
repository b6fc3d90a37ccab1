/* Hands each record and count of a capture to the part of the recording that it concerns. */
#pragma once

#include "collect/epochs.h"
#include "collect/intake.h"
#include "process/paging.h"

/* Sees each record first. For a sample or a count, it may say where its placement is to go. */
typedef struct placement *record_observer(void *context, const struct record *record);

/* Set the pointers and zero the rest to start. */
struct dispatch {
	struct epochs *epochs;
	struct intake *intake;
	struct processes *processes;
	const struct services *services;
	record_observer *observe;
	void *context;
	struct paging paging;
	u64 lost_records;
	u64 crowded_ns; /* since when a census has been waiting for room; or 0 */
	bool has_stopped;
	bool warned_of_throttling;
};

struct capture_handlers dispatch_handlers(struct dispatch *dispatch);

/* For processes.catch_up, with a struct dispatch. */
void dispatch_catch_up(void *context);
