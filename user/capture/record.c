#include "capture/record.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "script/description.h"

static bool is_sound(const struct count_key *key)
{
	return key->walk_end < WALK_ENDS && key->state <= THREAD_PREEMPTED;
}

static bool parse_count(struct record *record, struct cursor *data)
{
	record->type = RECORD_COUNT;
	record->count = cursor_take(data, sizeof(*record->count));
	return record->count && is_sound(&record->count->key);
}

static bool parse_sample(struct record *record, struct cursor *data)
{
	struct raw_sample *sample = &record->sample;
	const struct sample_record *header = cursor_take(data, sizeof(*header));

	if (!header || header->kernel_frames > MAX_KERNEL_FRAMES ||
	    header->user_frames > MAX_USER_FRAMES || header->ranges > MAX_RANGES ||
	    header->script_frames > MAX_SCRIPT_FRAMES || header->language >= LANGUAGES ||
	    (header->script_frames && !header->language) || !is_sound(&header->key))
		return false;
	record->type = RECORD_SAMPLE;
	record->pid = header->task.pid;
	record->tid = header->task.tid;
	sample->header = header;
	sample->kernel_frames = cursor_array(data, header->kernel_frames, sizeof(u64));
	sample->user_frames = cursor_array(data, header->user_frames, sizeof(struct raw_frame));
	sample->script_frames =
		cursor_array(data, header->script_frames, sizeof(struct script_frame));
	sample->ranges = cursor_array(data, header->ranges, sizeof(struct code_range));
	if (header->flags & SAMPLE_HANDED_OVER)
		sample->handover = cursor_take(data, sizeof(struct handover));
	return true;
}

static bool parse_stack_piece(struct record *record, struct cursor *data)
{
	record->type = RECORD_STACK_PIECE;
	record->piece.header = cursor_take(data, sizeof(struct stack_piece_record));
	if (record->piece.header)
		record->piece.bytes = cursor_take(data, record->piece.header->size);
	return true;
}

static bool parse_name_piece(struct record *record, struct cursor *data)
{
	const struct name_piece_record *header = cursor_take(data, sizeof(*header));

	record->type = RECORD_NAME_PIECE;
	record->name = (struct name_piece){ header, cursor_take(data, header ? header->size : 0) };
	return true;
}

static bool parse_missed_page(struct record *record, struct cursor *data)
{
	record->type = RECORD_MISSED_PAGE;
	record->page = cursor_take(data, sizeof(*record->page));
	return true;
}

static bool parse_copy_question(struct record *record, struct cursor *data)
{
	record->type = RECORD_COPY_QUESTION;
	record->question = cursor_take(data, sizeof(*record->question));
	return true;
}

static bool parse_task(struct record *record, struct cursor *data, enum record_type type)
{
	struct task_record task;

	cursor_copy(data, &task, sizeof(task));
	record->type = type;
	record->pid = task.pid;
	record->tid = task.tid;
	record->parent = task.parent;
	record->own_pid = task.own_pid;
	record->parents_own_pid = task.parents_own_pid;
	return true;
}

static bool parse_change(struct record *record, struct cursor *data)
{
	record->type = RECORD_TASK_CHANGE;
	record->change = cursor_take(data, sizeof(*record->change));
	if (!record->change)
		return false;
	record->pid = record->change->process.pid;
	record->tid = record->change->tid;
	return record->change->change <= CHANGE_CGROUP;
}

static bool parse_bpf_record(struct record *record, struct cursor *data)
{
	struct cursor peek;

	cursor_take(data, sizeof(u64) + sizeof(u32)); /* the time and the size */
	peek = *data;
	switch (cursor_u8(&peek)) {
	case RECORD_SAMPLE:
		return parse_sample(record, data);
	case RECORD_COUNT:
		return parse_count(record, data);
	case RECORD_STACK_PIECE:
		return parse_stack_piece(record, data);
	case RECORD_NAME_PIECE:
		return parse_name_piece(record, data);
	case RECORD_MISSED_PAGE:
		return parse_missed_page(record, data);
	case RECORD_COPY_QUESTION:
		return parse_copy_question(record, data);
	case RECORD_FORK:
		return parse_task(record, data, RECORD_FORK);
	case RECORD_PROCESS_EXIT:
		return parse_task(record, data, RECORD_PROCESS_EXIT);
	case RECORD_THREAD_EXIT:
		return parse_task(record, data, RECORD_THREAD_EXIT);
	case RECORD_NEW_CGROUP:
		return parse_task(record, data, RECORD_NEW_CGROUP);
	case RECORD_TASK_CHANGE:
		return parse_change(record, data);
	default:
		return false;
	}
}

static bool parse_mmap(struct record *record, struct cursor *data, u16 misc)
{
	struct mapped_code *code = &record->code;

	record->type = RECORD_MMAP;
	record->pid = cursor_u32(data);
	record->tid = cursor_u32(data);
	code->start = cursor_u64(data);
	code->size = cursor_u64(data);
	code->offset = cursor_u64(data);
	cursor_u64(data); /* the device */
	code->inode = cursor_u64(data);
	cursor_take(data, sizeof(u64) + sizeof(u32)); /* the inode's generation; the protection */
	code->shared = cursor_u32(data) & (MAP_SHARED | MAP_HUGETLB);
	code->name = cursor_string(data);
	return (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

static void parse_kernel_symbol(struct record *record, struct cursor *data)
{
	record->type = RECORD_KERNEL_CODE;
	record->code.start = cursor_u64(data);
	record->code.size = cursor_u32(data);
	record->code.is_unloaded = cursor_u32(data) >> 16 & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	record->code.name = cursor_string(data);
}

static bool parse_body(struct record *record, struct cursor *data, struct perf_event_header header)
{
	switch (header.type) {
	case PERF_RECORD_SAMPLE:
		return parse_bpf_record(record, data);
	case PERF_RECORD_MMAP2:
		return parse_mmap(record, data, header.misc);
	case PERF_RECORD_COMM:
		/* Unlike the exec tracepoint, this comes before the new program's mmap records. */
		record->type = RECORD_EXEC;
		record->pid = cursor_u32(data);
		record->tid = cursor_u32(data);
		return header.misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_KSYMBOL:
		parse_kernel_symbol(record, data);
		return true;
	case PERF_RECORD_LOST:
		record->type = RECORD_LOST;
		cursor_u64(data); /* the event's id */
		record->lost_records = cursor_u64(data);
		return true;
	case PERF_RECORD_THROTTLE:
		record->type = RECORD_THROTTLED;
		return true;
	default:
		/* perf's own forks and exits come unasked; ours say more, and of targets alone. */
		return false;
	}
}

bool record_parse(struct record *record, const void *bytes, size_t size)
{
	struct cursor data = cursor_over(bytes, size);
	struct perf_event_header header;

	memset(record, 0, sizeof(*record));
	cursor_copy(&data, &header, sizeof(header));
	return parse_body(record, &data, header) && !data.failed;
}
