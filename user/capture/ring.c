#include "capture/ring.h"

/* Well above the size of a record of a mapping, which has a path. */
#define ROOM_FOR_MAPPING (8 * KIB)

static void copy_out(const struct ring *ring, u64 position, void *to, size_t size)
{
	size_t start = position & (ring->size - 1), first = MIN(size, ring->size - start);

	memcpy(to, ring->data + start, first);
	memcpy((u8 *)to + first, ring->data, size - first);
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
	u64 brim = ring->tail + ring->size - MIN(ROOM_FOR_MAPPING, ring->size / 2);

	ring->tail += size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
	if (!ring->gap_at && __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) > brim)
		ring->gap_at = brim;
}

static bool has_record_due(struct ring *ring, u64 until)
{
	struct perf_event_header header;

	if (ring->tail == ring->head)
		return false;
	header = next_header(ring);
	if (header.size < sizeof(header) + sizeof(u64) || header.size > ring->head - ring->tail) {
		consume(ring, ring->head - ring->tail); /* there is no finding the next record */
		return false;
	}
	/* A sample starts with its time; every other record ends with it. */
	copy_out(ring,
		 ring->tail + (header.type == PERF_RECORD_SAMPLE ? sizeof(header)
								 : header.size - sizeof(u64)),
		 &ring->next_time, sizeof(u64));
	return ring->next_time <= until;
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

void ring_merge_add(struct ring_merge *merge, struct ring *ring, u64 until)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	if (has_record_due(ring, until))
		vec_push(&merge->heap, ring);
}

void ring_merge_run(struct ring_merge *merge, u64 until, record_handler *handle, void *context)
{
	void *bytes = (u8 *)merge->copy + RECORD_ALIGNMENT_SHIFT;

	for (size_t i = merge->heap.len / 2; i-- > 0;)
		sift_down(merge, i);
	while (merge->heap.len) {
		struct ring *ring = merge->heap.items[0];
		size_t size = next_header(ring).size;
		struct record record;

		copy_out(ring, ring->tail, bytes, size);
		consume(ring, size);
		merge->bytes += size;
		if (record_parse(&record, bytes, size)) {
			record.cpu = ring->cpu;
			record.time_ns = ring->next_time;
			handle(context, &record);
		}
		if (ring->gap_at && ring->tail >= ring->gap_at) {
			ring->gap_at = 0;
			handle(context, &(struct record){ RECORD_GAP, ring->cpu, ring->next_time });
		}
		if (!has_record_due(ring, until))
			merge->heap.items[0] = merge->heap.items[--merge->heap.len];
		sift_down(merge, 0);
	}
}
