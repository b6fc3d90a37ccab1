#include "record/event_queue.h"

void event_queue_init(struct event_queue *queue)
{
	*queue = (struct event_queue){
		.pool = must_calloc(EVENT_QUEUE_CAPACITY, sizeof(*queue->pool)),
	};
}

void event_queue_deinit(struct event_queue *queue)
{
	while (queue->first)
		event_queue_pop(queue);
	free(queue->pool);
}

struct queued_event *event_queue_add(struct event_queue *queue, enum line_type type,
				     const struct event *event)
{
	struct queued_event *entry = queue->unused ?: &queue->pool[queue->touched++];
	struct queued_event *earlier = queue->last;

	queue->unused = entry->later;
	/* A record gets its time before its place in a buffer, so another may overtake it. */
	while (earlier && earlier->time_ns > event->time_ns)
		earlier = earlier->earlier;
	*entry = (struct queued_event){
		.earlier = earlier,
		.later = earlier ? earlier->later : queue->first,
		.type = type,
		.cpu = event->cpu,
		.pid = event->pid,
		.tid = event->tid,
		.time_ns = event->time_ns,
	};
	*(earlier ? &earlier->later : &queue->first) = entry;
	*(entry->later ? &entry->later->earlier : &queue->last) = entry;
	queue->len++;
	return entry;
}

void event_queue_pop(struct event_queue *queue)
{
	struct queued_event *entry = queue->first;

	queue->first = entry->later;
	*(queue->first ? &queue->first->earlier : &queue->last) = NULL;
	queue->len--;
	free(entry->path);
	entry->later = queue->unused;
	queue->unused = entry;
}
