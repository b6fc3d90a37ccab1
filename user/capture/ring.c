#include "capture/ring.h"

#include <endian.h>

/* Well above the size of a record of a mapping, which has a path. */
#define ROOM_FOR_MAPPING (8 * KIB)
/* After the header, the address, the length, the type and the flags. */
#define KSYMBOL_NAME 24

static void copy_out(const struct ring *ring, u64 position, void *to, size_t size)
{
	size_t start = position & (ring->size - 1), first = MIN(size, ring->size - start);

	memcpy(to, ring->data + start, first);
	memcpy((u8 *)to + first, ring->data, size - first);
}

static u64 next_word(const struct ring *ring, size_t offset)
{
	u64 word;

	copy_out(ring, ring->tail + offset, &word, sizeof(word));
	return word;
}

static struct perf_event_header next_header(const struct ring *ring)
{
	struct perf_event_header header;

	copy_out(ring, ring->tail, &header, sizeof(header));
	return header;
}

/*
 * The kernel tells of lost records only with the next that fits, and by then the samples of other
 * CPUs have been handled without them. So we take note whenever a buffer has been short of room.
 */
static void consume(struct ring *ring, u64 size)
{
	u64 brim = ring->tail + ring->size - MIN(ROOM_FOR_MAPPING, ring->size / 2), head;

	ring->tail += size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
	head = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED);
	ring->fullest = MAX(ring->fullest, head - ring->tail + size);
	if (!ring->gap_at && head > brim)
		ring->gap_at = brim;
}

/*
 * A sample starts with its time, and every other record ends with it, but for the @ids bytes that
 * an event may have asked for on either side. Linux 6.18, for one,
 * makes a KSYMBOL record longer for each other listener that got it first, and leaves those bytes
 * as they were. So there the time is found after the name, which is padded with zeros to a word.
 */
static size_t time_offset(const struct ring *ring, struct perf_event_header header, size_t ids)
{
	size_t last = header.size - sizeof(u64) - ids;

	if (header.type == PERF_RECORD_SAMPLE)
		return sizeof(header) + ids;
	if (header.type == PERF_RECORD_KSYMBOL)
		for (size_t at = KSYMBOL_NAME; at < last; at += sizeof(u64))
			if (!(le64toh(next_word(ring, at)) >> 56))
				return at + sizeof(u64) + ids;
	return last;
}

static bool has_record_due(struct ring *ring, struct merge_round round, size_t ids)
{
	struct perf_event_header header;

	if (ring->tail == ring->head)
		return false;
	header = next_header(ring);
	if (header.size < sizeof(header) + sizeof(u64) + ids ||
	    header.size > ring->head - ring->tail) {
		consume(ring, ring->head - ring->tail); /* there is no finding the next record */
		return false;
	}
	ring->next_time = next_word(ring, time_offset(ring, header, ids));
	/* A time that cannot be must not hold up all that follows it. */
	if (ring->next_time > round.after_adding)
		ring->next_time = round.before_adding;
	return ring->next_time <= round.before_adding;
}

static void sift_down(struct ring_merge *merge, size_t at)
{
	struct ring **heap = merge->heap.items;

	for (size_t child; (child = 2 * at + 1) < merge->heap.len; at = child) {
		struct ring *parent = heap[at];

		if (child + 1 < merge->heap.len &&
		    heap[child + 1]->next_time < heap[child]->next_time)
			child++;
		if (parent->next_time <= heap[child]->next_time)
			break;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

void ring_merge_deinit(struct ring_merge *merge)
{
	vec_deinit(&merge->heap);
}

void ring_merge_add(struct ring_merge *merge, struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	vec_push(&merge->heap, ring);
}

static void drop_unless_due(struct ring_merge *merge, size_t at, struct merge_round round)
{
	if (!has_record_due(merge->heap.items[at], round,
			    merge->translation.take ? sizeof(u64) : 0))
		merge->heap.items[at] = merge->heap.items[--merge->heap.len];
}

static void parse_next(struct ring_merge *merge, struct ring *ring, size_t size,
		       record_handler *handle, void *context)
{
	void *bytes = (u8 *)merge->copy + RECORD_ALIGNMENT_SHIFT;
	struct record record;

	copy_out(ring, ring->tail, bytes, size);
	consume(ring, size);
	if (!record_parse(&record, bytes, size))
		return;
	record.cpu = ring->cpu;
	record.time_ns = ring->next_time;
	handle(context, &record);
}

/* Most of such a sample is room that its stack has not needed, so it is read where it lies. */
static void translate_next(struct ring_merge *merge, struct ring *ring, size_t size)
{
	size_t start = ring->tail & (ring->size - 1);
	const void *bytes = ring->data + start;

	if (size > ring->size - start) {
		copy_out(ring, ring->tail, merge->copy, size);
		bytes = merge->copy;
	}
	merge->translation.take(merge->translation.context,
				(struct record){ .cpu = ring->cpu, .time_ns = ring->next_time },
				cursor_over(bytes, size));
	consume(ring, size);
}

static void report_gap(struct ring_merge *merge, struct ring *ring, record_handler *handle,
		       void *context)
{
	struct record gap = { RECORD_GAP, ring->cpu, ring->next_time };

	ring->gap_at = 0;
	if (merge->translation.take)
		merge->translation.take(merge->translation.context, gap, cursor_over(NULL, 0));
	handle(context, &gap);
}

void ring_merge_run(struct ring_merge *merge, struct merge_round round, record_handler *handle,
		    void *context)
{
	for (size_t i = merge->heap.len; i-- > 0;)
		drop_unless_due(merge, i, round);
	for (size_t i = merge->heap.len / 2; i-- > 0;)
		sift_down(merge, i);
	while (merge->heap.len) {
		struct ring *ring = merge->heap.items[0];
		size_t size = next_header(ring).size;

		if (merge->translation.take)
			translate_next(merge, ring, size);
		else
			parse_next(merge, ring, size, handle, context);
		merge->bytes += size;
		if (ring->gap_at && ring->tail >= ring->gap_at)
			report_gap(merge, ring, handle, context);
		drop_unless_due(merge, 0, round);
		sift_down(merge, 0);
	}
}
