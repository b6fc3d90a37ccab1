/* The reading end of perf's ring buffers, and their merge in time order. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/vec.h"
#include "capture/record.h"

struct ring {
	struct perf_event_mmap_page *control;
	const u8 *data;
	size_t size; /* a power of two */
	u32 cpu;
	u64 head, tail;
	u64 next_time; /* of the record at @tail */
	u64 gap_at;    /* the position from which records may be missing; or 0 */
	u64 fullest;   /* the most that it has held */
};

typedef void record_handler(void *context, const struct record *record);

/*
 * For events with PERF_RECORD_LAYOUT: takes each record unparsed, and aligned, in the place of the
 * handler. @stamp has its CPU and time. It also hears of each RECORD_GAP, before the handler does.
 */
struct translation {
	void (*take)(void *context, struct record stamp, struct cursor bytes);
	void *context;
};

struct ring_merge {
	struct translation translation; /* or zeroes */
	VEC(struct ring *) heap;	/* the rings with records due, earliest first */
	u64 bytes;			/* read so far */
	u64 copy[(UINT16_MAX + 1) / 8 + 1];
};

void ring_merge_deinit(struct ring_merge *merge);

/* Two readings of the clock. */
struct merge_round {
	u64 before_adding, after_adding;
};

/*
 * A round is an _add for each ring and then a _run, which handles the records from before the
 * adding. Whatever led to such a record was in its ring by then. So no record is handled before one
 * that it depends on, and none needs to be held back.
 */
void ring_merge_add(struct ring_merge *merge, struct ring *ring);
void ring_merge_run(struct ring_merge *merge, struct merge_round round, record_handler *handle,
		    void *context);
