#include "stream/line_queue.h"

void line_queue_init(struct line_queue *queue)
{
	*queue = (struct line_queue){
		.pool = must_calloc(LINE_QUEUE_CAPACITY, sizeof(*queue->pool)),
	};
}

void line_queue_deinit(struct line_queue *queue)
{
	while (queue->first)
		line_queue_pop(queue);
	free(queue->pool);
}

struct line *line_queue_add(struct line_queue *queue, enum line_type type,
			    const struct record *record)
{
	struct line *line = queue->unused ?: &queue->pool[queue->touched++];
	struct line *earlier = queue->last;

	queue->unused = line->later;
	/* A record gets its time before its place in a buffer, so another may overtake it. */
	while (earlier && earlier->time_ns > record->time_ns)
		earlier = earlier->earlier;
	*line = (struct line){
		.earlier = earlier,
		.later = earlier ? earlier->later : queue->first,
		.type = type,
		.cpu = record->cpu,
		.pid = record->pid,
		.tid = record->tid,
		.time_ns = record->time_ns,
	};
	*(earlier ? &earlier->later : &queue->first) = line;
	*(line->later ? &line->later->earlier : &queue->last) = line;
	queue->len++;
	return line;
}

void line_queue_pop(struct line_queue *queue)
{
	struct line *line = queue->first;

	queue->first = line->later;
	*(queue->first ? &queue->first->earlier : &queue->last) = NULL;
	queue->len--;
	free(line->path);
	line->later = queue->unused;
	queue->unused = line;
}
