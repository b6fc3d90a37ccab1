/* The lines that wait to be written, in time order. They stay where they are until popped. */
#pragma once

#include "capture/record.h"
#include "collect/tally.h"

#define LINE_QUEUE_CAPACITY (1U << 17)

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

struct line {
	struct line *earlier, *later;
	enum line_type type;
	u32 cpu, pid, tid;
	u64 time_ns;
	char *path; /* of an exec or an mmap; the queue frees it */
	union {
		struct change_record change;
		struct mapped_code code; /* without its name */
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

struct line_queue {
	struct line *first, *last;
	u32 len;
	struct line *pool, *unused;
	u32 touched; /* of the pool; the rest costs no memory */
};

void line_queue_init(struct line_queue *queue);
void line_queue_deinit(struct line_queue *queue);

/* Adds a line with the time, CPU and task of @record. There must be room. */
struct line *line_queue_add(struct line_queue *queue, enum line_type type,
			    const struct record *record);
void line_queue_pop(struct line_queue *queue);
