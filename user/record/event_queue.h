/* The events that wait to be written, in time order. They stay where they are until popped. */
#pragma once

#include "capture/event.h"
#include "record/tally.h"

#define EVENT_QUEUE_CAPACITY (1U << 17)

enum line_type {
	LINE_FORK,
	LINE_EXEC,
	LINE_COMM,
	LINE_MMAP,
	LINE_EXIT,
	LINE_SAMPLE,
	LINE_LOST,
};

enum loss_cause {
	LOSS_BUFFER_FULL,
	LOSS_QUEUE_FULL,
	LOSS_UNKNOWN_ID,
	LOSS_RUN_ENDED,
};

struct queued_event {
	struct queued_event *earlier, *later;
	enum line_type type;
	u32 cpu, pid, tid;
	u64 time_ns;
	char *path; /* of an exec or an mmap; the queue frees it */
	union {
		struct change_record change;
		struct code_event code; /* without its name */
		struct {
			struct placement placement;
			u64 weight;
			u64 wait; /* its id, if it is one */
			u8 metric;
		} sample;
		struct {
			enum loss_cause cause;
			u64 count;
		} lost;
	};
};

struct event_queue {
	struct queued_event *first, *last;
	u32 len;
	struct queued_event *pool, *unused;
	u32 touched; /* of the pool; the rest costs no memory */
};

void event_queue_init(struct event_queue *queue);
void event_queue_deinit(struct event_queue *queue);

/* Adds an entry with the time, CPU and task of @event. There must be room. */
struct queued_event *event_queue_add(struct event_queue *queue, enum line_type type,
				     const struct event *event);
void event_queue_pop(struct event_queue *queue);
