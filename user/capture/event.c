#include "capture/event.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "base/cursor.h"

static bool is_sound(const struct count_key *key)
{
	return key->walk_end < WALK_ENDS && key->state <= THREAD_PREEMPTED;
}

static bool parse_count(struct event *event, struct cursor *data)
{
	event->type = EVENT_COUNT;
	event->count = cursor_take(data, sizeof(*event->count));
	return event->count && is_sound(&event->count->key);
}

static bool parse_sample(struct event *event, struct cursor *data)
{
	struct sample_event *sample = &event->sample;
	const struct sample_record *record = cursor_take(data, sizeof(*record));

	if (!record || record->kernel_frames > MAX_KERNEL_FRAMES ||
	    record->user_frames > MAX_USER_FRAMES || record->ranges > MAX_RANGES ||
	    !is_sound(&record->key))
		return false;
	event->type = EVENT_SAMPLE;
	event->pid = record->task.pid;
	event->tid = record->task.tid;
	sample->record = record;
	sample->kernel_frames = cursor_array(data, record->kernel_frames, sizeof(u64));
	sample->user_frames = cursor_array(data, record->user_frames, sizeof(u64));
	sample->ranges = cursor_array(data, record->ranges, sizeof(struct code_range));
	if (record->flags & SAMPLE_HANDED_OVER)
		sample->handover = cursor_take(data, sizeof(struct handover));
	return true;
}

static bool parse_stack_piece(struct event *event, struct cursor *data)
{
	event->type = EVENT_STACK_PIECE;
	event->piece.record = cursor_take(data, sizeof(struct stack_piece_record));
	if (event->piece.record)
		event->piece.bytes = cursor_take(data, event->piece.record->size);
	return true;
}

static bool parse_task(struct event *event, struct cursor *data, enum event_type type)
{
	struct task_record record;

	cursor_copy(data, &record, sizeof(record));
	event->type = type;
	event->pid = record.pid;
	event->tid = record.tid;
	event->parent = record.parent;
	return true;
}

static bool parse_change(struct event *event, struct cursor *data)
{
	event->type = EVENT_TASK_CHANGE;
	event->change = cursor_take(data, sizeof(*event->change));
	if (!event->change)
		return false;
	event->pid = event->change->process.pid;
	event->tid = event->change->tid;
	return event->change->change <= CHANGE_CGROUP;
}

static bool parse_bpf_record(struct event *event, struct cursor *data)
{
	struct cursor peek;

	cursor_take(data, sizeof(u64) + sizeof(u32)); /* the time and the size */
	peek = *data;
	switch (cursor_u8(&peek)) {
	case RECORD_SAMPLE:
		return parse_sample(event, data);
	case RECORD_COUNT:
		return parse_count(event, data);
	case RECORD_STACK_PIECE:
		return parse_stack_piece(event, data);
	case RECORD_FORK:
		return parse_task(event, data, EVENT_FORK);
	case RECORD_PROCESS_EXIT:
		return parse_task(event, data, EVENT_PROCESS_EXIT);
	case RECORD_THREAD_EXIT:
		return parse_task(event, data, EVENT_THREAD_EXIT);
	case RECORD_TASK_CHANGE:
		return parse_change(event, data);
	default:
		return false;
	}
}

static bool parse_mmap(struct event *event, struct cursor *data, u16 misc)
{
	struct code_event *code = &event->code;

	event->type = EVENT_MMAP;
	event->pid = cursor_u32(data);
	event->tid = cursor_u32(data);
	code->start = cursor_u64(data);
	code->size = cursor_u64(data);
	code->offset = cursor_u64(data);
	cursor_u64(data); /* the device */
	code->inode = cursor_u64(data);
	cursor_take(data, sizeof(u64) + sizeof(u32)); /* the inode's generation; the protection */
	code->shared = cursor_u32(data) & MAP_SHARED;
	code->name = cursor_string(data);
	return (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

static bool parse_kernel_symbol(struct event *event, struct cursor *data)
{
	u64 flags;

	event->type = EVENT_KERNEL_CODE;
	event->code.start = cursor_u64(data);
	event->code.size = cursor_u32(data);
	flags = cursor_u32(data) >> 16;
	event->code.name = cursor_string(data);
	return !(flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

static bool parse_body(struct event *event, struct cursor *data, struct perf_event_header header)
{
	switch (header.type) {
	case PERF_RECORD_SAMPLE:
		return parse_bpf_record(event, data);
	case PERF_RECORD_MMAP2:
		return parse_mmap(event, data, header.misc);
	case PERF_RECORD_COMM:
		/* Unlike the exec tracepoint, this comes before the new program's mmap records. */
		event->type = EVENT_EXEC;
		event->pid = cursor_u32(data);
		event->tid = cursor_u32(data);
		return header.misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_KSYMBOL:
		return parse_kernel_symbol(event, data);
	case PERF_RECORD_LOST:
		event->type = EVENT_LOST;
		cursor_u64(data); /* the event's id */
		event->lost_records = cursor_u64(data);
		return true;
	case PERF_RECORD_THROTTLE:
		event->type = EVENT_THROTTLED;
		return true;
	default:
		/* perf's own forks and exits come unasked; ours say more, and of targets alone. */
		return false;
	}
}

bool event_parse(struct event *event, const void *record, size_t size)
{
	struct cursor data = cursor_over(record, size);
	struct perf_event_header header;

	memset(event, 0, sizeof(*event));
	cursor_copy(&data, &header, sizeof(header));
	return parse_body(event, &data, header) && !data.failed;
}
