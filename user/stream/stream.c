#include "stream/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio_ext.h>

#include "base/log.h"
#include "base/text_stream.h"
#include "stream/line_json.h"
#include "stream/line_writer.h"

/* A line stays so long in the queue, in case an earlier one is still on its way. */
#define REORDER_NS (20 * NS_PER_MS)
/* An exec() maps its program at once, unless it fails or the record is lost. */
#define EXEC_PATIENCE_NS NS_PER_S
/* After so much text the buffers get their turn again. */
#define BATCH_SIZE (128 * KIB)
/* When the run has ended: what a reader gets for the rest, and then for the line that counts it. */
#define GRACE_NS     NS_PER_S
#define LAST_LINE_NS (250 * NS_PER_MS)

struct target_process {
	u32 pid;
	u32 want;	   /* enum want */
	struct line *exec; /* one in the queue that has no path yet */
};

struct stream {
	const struct target_settings *target;
	const struct sampling_settings *sampling;
	struct capture *capture;
	struct tally *tally; /* NULL once detached */
	const struct services *services;
	struct table targets; /* the kernel's verdicts, since perf reports the mappings of all */
	struct line_queue queue;
	struct line *gap; /* while the queue is full: the line that counts the rest */
	struct frame_texts frames;
	struct line_writer *writer;
	FILE *batch;
	char *batch_text;
	size_t batch_size;
	u64 written_ns; /* the time of the last line */
	u64 lost;
};

struct error *stream_create(struct stream **result, const char *path, enum frame_choice frames,
			    const struct target_settings *target,
			    const struct sampling_settings *sampling)
{
	struct stream *stream;
	struct line_writer *writer;

	TRY(line_writer_create(&writer, path));
	*result = stream = must_calloc(1, sizeof(*stream));
	stream->target = target;
	stream->sampling = sampling;
	stream->writer = writer;
	stream->targets = TABLE_OF(struct target_process, want);
	line_queue_init(&stream->queue);
	frame_texts_init(&stream->frames, frames);
	stream->batch = must_open_text(&stream->batch_text, &stream->batch_size);
	__fsetlocking(stream->batch, FSETLOCKING_BYCALLER);
	return NULL;
}

void stream_destroy(struct stream *stream)
{
	if (!stream)
		return;
	line_writer_destroy(stream->writer);
	fclose(stream->batch);
	free(stream->batch_text);
	frame_texts_deinit(&stream->frames);
	line_queue_deinit(&stream->queue);
	table_deinit(&stream->targets);
	free(stream);
}

static void note_verdict(void *context, struct process_verdict verdict)
{
	struct stream *stream = context;
	struct target_process *process;

	if (!verdict.want) {
		table_remove(&stream->targets, &verdict.pid);
		return;
	}
	process = table_insert(&stream->targets, &verdict.pid, NULL);
	process->want = verdict.want;
}

void stream_attach(struct stream *stream, struct capture *capture, struct tally *tally,
		   const struct services *services)
{
	stream->capture = capture;
	stream->tally = tally;
	stream->services = services;
	stream->frames.profile = tally->profile;
	capture_list_targets(capture, note_verdict, stream);
}

/* NULL if the queue is full. It then stays shut for a while, so that gaps are few. */
static struct line *enqueue(struct stream *stream, enum line_type type, const struct record *record)
{
	if (stream->queue.len < LINE_QUEUE_CAPACITY - LINE_QUEUE_CAPACITY / 8)
		stream->gap = NULL;
	if (!stream->gap && stream->queue.len < LINE_QUEUE_CAPACITY - 1)
		return line_queue_add(&stream->queue, type, record);
	if (!stream->gap) {
		stream->gap = line_queue_add(&stream->queue, LINE_LOST, record);
		stream->gap->lost.cause = LOSS_QUEUE_FULL;
		stream->gap->lost.count = 0;
	}
	stream->gap->lost.count += type == LINE_LOST ? record->lost_records : 1;
	return NULL;
}

static bool is_target(const struct stream *stream, u32 want, u32 tid)
{
	return (want & WANT_PROCESS) || (want && contains_id(&stream->target->tids, tid));
}

static void take_change(struct stream *stream, const struct record *record)
{
	static const enum line_type types[] = {
		[CHANGE_FORK] = LINE_FORK,
		[CHANGE_EXEC] = LINE_EXEC,
		[CHANGE_COMM] = LINE_COMM,
		[CHANGE_EXIT] = LINE_EXIT,
	};
	struct change_record change = *record->change;
	struct target_process *process;
	struct line *line;

	if (change.change != CHANGE_EXIT)
		note_verdict(stream, change.process);
	else if (change.is_last) /* as threads that end together may all believe */
		change.is_last = table_remove(&stream->targets, &record->pid);
	if (change.change == CHANGE_CGROUP || !is_target(stream, change.process.want, record->tid))
		return;
	line = enqueue(stream, types[change.change], record);
	if (!line)
		return;
	line->change = change;
	process = table_find(&stream->targets, &record->pid);
	if (process && line->type == LINE_EXEC)
		process->exec = line;
}

static void take_mmap(struct stream *stream, const struct record *record)
{
	struct target_process *process = table_find(&stream->targets, &record->pid);
	struct line *line;

	if (!process || !is_target(stream, process->want, record->tid))
		return;
	if (process->exec && record->code.inode) {
		process->exec->path = must_strdup(record->code.name);
		process->exec = NULL;
	}
	line = enqueue(stream, LINE_MMAP, record);
	if (!line)
		return;
	line->code = record->code;
	line->code.name = NULL;
	line->path = must_strdup(record->code.name);
}

static struct placement *take_sample(struct stream *stream, const struct record *record,
				     const struct count_key *key, u64 weight)
{
	struct line *line;

	if (!weight || key->metric >= stream->sampling->triggers.len)
		return NULL;
	line = enqueue(stream, LINE_SAMPLE, record);
	if (!line)
		return NULL;
	line->sample.placement = (struct placement){ .status = PLACEMENT_PENDING };
	line->sample.weight = weight;
	line->sample.wait = key->is_wait ? key->wait : 0;
	line->sample.metric = key->metric;
	return &line->sample.placement;
}

static void take_loss(struct stream *stream, const struct record *record)
{
	struct line *line = enqueue(stream, LINE_LOST, record);

	if (!line)
		return;
	line->lost.cause = LOSS_BUFFER_FULL;
	line->lost.count = record->lost_records;
}

struct placement *stream_take(struct stream *stream, const struct record *record)
{
	if (record->type == RECORD_SAMPLE && !(record->sample.header->flags & SAMPLE_BEGINS_WAIT))
		return take_sample(stream, record, &record->sample.header->key,
				   record->sample.header->weight);
	if (record->type == RECORD_COUNT)
		return take_sample(stream, record, &record->count->key,
				   record->count->count.weight);
	if (record->type == RECORD_TASK_CHANGE)
		take_change(stream, record);
	else if (record->type == RECORD_MMAP)
		take_mmap(stream, record);
	else if (record->type == RECORD_LOST)
		take_loss(stream, record);
	return NULL;
}

/* A wait may end before the walk of its stack does. */
static void place_wait(struct stream *stream, struct line *line)
{
	if (line->sample.wait && line->sample.placement.status == PLACEMENT_PENDING)
		line->sample.placement =
			tally_place(stream->tally, &(struct count_key){ .wait = line->sample.wait,
									.is_wait = true });
}

void stream_detach(struct stream *stream)
{
	for (struct line *line = stream->queue.first; line; line = line->later)
		if (line->type == LINE_SAMPLE)
			place_wait(stream, line);
	stream->tally = NULL;
}

static bool is_ready(struct stream *stream, struct line *line, u64 now)
{
	const struct placement *placement = &line->sample.placement;

	if (!stream->tally)
		return true;
	if (line->type == LINE_EXEC && !line->path)
		return line->time_ns + EXEC_PATIENCE_NS < now;
	if (line->time_ns + REORDER_NS > now)
		return false;
	if (line->type != LINE_SAMPLE)
		return true;
	place_wait(stream, line);
	if (placement->status != PLACEMENT_DONE)
		return placement->status == PLACEMENT_FAILED;
	return tally_has_names(stream->tally, stream->services, placement->sample.user_stack) &&
	       tally_has_names(stream->tally, stream->services, placement->sample.kernel_stack);
}

static void write_line(struct stream *stream, struct line line)
{
	if (line.type == LINE_SAMPLE && line.sample.placement.status == PLACEMENT_DONE) {
		const struct task *task =
			profile_task(stream->frames.profile, line.sample.placement.sample.task);

		line.pid = task->pid;
		line.tid = task->tid;
	} else if (line.type == LINE_SAMPLE) {
		line.type = LINE_LOST;
		line.lost.cause = LOSS_UNKNOWN_ID;
		line.lost.count = 1;
	}
	if (line.type == LINE_LOST) {
		line.pid = line.tid = 0;
		stream->lost += line.lost.count;
	}
	/* Only a CPU that stood still in the middle of a record is later than REORDER_NS. */
	stream->written_ns = line.time_ns = MAX(line.time_ns, stream->written_ns);
	line_write_json(stream->batch, &line, &stream->frames, stream->sampling);
}

static void pop(struct stream *stream)
{
	struct line *line = stream->queue.first;
	struct target_process *process =
		line->type == LINE_EXEC ? table_find(&stream->targets, &line->pid) : NULL;

	if (process && process->exec == line)
		process->exec = NULL;
	line_queue_pop(&stream->queue);
}

/* Returns how many lines the head stood for. */
static u64 drop(struct stream *stream)
{
	const struct line *line = stream->queue.first;
	u64 count = line->type == LINE_LOST ? line->lost.count : 1;

	pop(stream);
	return count;
}

static void send_batch(struct stream *stream)
{
	fflush(stream->batch);
	if (stream->batch_size)
		line_writer_put(stream->writer, stream->batch_text, stream->batch_size);
	rewind(stream->batch);
}

int stream_fd(const struct stream *stream)
{
	return line_writer_fd(stream->writer);
}

bool stream_work(struct stream *stream)
{
	struct line_writer_status status = line_writer_status(stream->writer);
	u64 now = stream->tally ? capture_now(stream->capture) : 0;
	bool is_full = false;

	while (status.has_room && !is_full && stream->queue.first &&
	       is_ready(stream, stream->queue.first, now)) {
		if (status.error) {
			stream->lost += drop(stream);
			continue;
		}
		write_line(stream, *stream->queue.first);
		pop(stream);
		is_full = (size_t)ftell(stream->batch) >= BATCH_SIZE;
	}
	send_batch(stream);
	return is_full;
}

/* A file is given its time anew while it makes progress: it has no reader to wait for. */
static bool write_rest(struct stream *stream, u64 patience_ns)
{
	struct pollfd progress = { stream_fd(stream), POLLIN };
	u64 deadline = monotonic_ns() + patience_ns;

	for (;;) {
		struct line_writer_status status;

		stream_work(stream);
		status = line_writer_status(stream->writer);
		if (!stream->queue.first && (status.error || !status.unwritten))
			return true;
		if (!stream->queue.first || !status.has_room) {
			if (!poll(&progress, 1, ms_until(deadline)))
				return false;
		}
		if (line_writer_has_file(stream->writer))
			deadline = monotonic_ns() + patience_ns;
		else if (monotonic_ns() > deadline)
			return false;
	}
}

/* Returns whether it has added a line that says so. */
static bool give_up_rest(struct stream *stream)
{
	struct line line = { .type = LINE_LOST, .lost.cause = LOSS_RUN_ENDED };

	line.lost.count = line_writer_discard(stream->writer);
	while (stream->queue.first)
		line.lost.count += drop(stream);
	if (!line.lost.count)
		return false;
	write_line(stream, line);
	send_batch(stream);
	return true;
}

void stream_finish(struct stream *stream)
{
	struct line_writer_status status;
	bool has_last_line = false;

	if (!write_rest(stream, line_writer_has_file(stream->writer) ? 5 * GRACE_NS : GRACE_NS)) {
		has_last_line = give_up_rest(stream);
		write_rest(stream, LAST_LINE_NS);
	}
	status = line_writer_status(stream->writer);
	stream->lost += status.unwritten - (status.unwritten && has_last_line);
	/* The reader sees the end now, though a command may be slow to go. */
	line_writer_destroy(stream->writer);
	stream->writer = NULL;

	if (status.error == EPIPE)
		log_warning("%" PRIu64 " events are missing from the stream: its reader left",
			    stream->lost);
	else if (status.error)
		log_warning("%" PRIu64
			    " events are missing from the stream: %s; write it elsewhere",
			    stream->lost, strerror(status.error));
	else if (stream->lost)
		log_warning("%" PRIu64 " events are missing from the stream: they came faster than "
			    "they were read; write to a file, or take fewer with -F or -c",
			    stream->lost);
}

u64 stream_lost(const struct stream *stream)
{
	return stream->lost;
}
