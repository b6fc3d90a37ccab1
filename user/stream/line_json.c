/* Scripts depend on these names and keys: see docs/stream.md. Add to them, but change none. */
#include "stream/line_json.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "collect/metrics.h"

static const char *const type_names[] = {
	[LINE_FORK] = "fork", [LINE_EXEC] = "exec",	[LINE_COMM] = "comm", [LINE_MMAP] = "mmap",
	[LINE_EXIT] = "exit", [LINE_SAMPLE] = "sample", [LINE_LOST] = "lost",
};

static const char *const cause_names[] = {
	[LOSS_BUFFER_FULL] = "buffer_full",
	[LOSS_QUEUE_FULL] = "queue_full",
	[LOSS_UNKNOWN_ID] = "unknown_id",
	[LOSS_RUN_ENDED] = "run_ended",
};

static const char *const state_names[] = {
	[STATE_RUNNING] = "running",
	[STATE_SLEEPING] = "sleeping",
	[STATE_PREEMPTED] = "preempted",
};

static const char *const ending_names[] = {
	[STACK_WHOLE] = "whole",
	[STACK_INCOMPLETE] = "incomplete",
	[STACK_TRUNCATED] = "truncated",
};

static void write_change(struct json_writer *json, const struct line *line)
{
	const struct change_record *change = &line->change;
	char comm[COMM_SIZE + 1] = { 0 };
	int status = (int)change->status;

	memcpy(comm, change->comm, COMM_SIZE);
	json_string(json, "comm", comm);
	if (line->type == LINE_FORK) {
		json_uint(json, "parent_pid", change->parent_pid);
		json_uint(json, "parent_tid", change->parent_tid);
	} else if (line->type == LINE_EXEC) {
		json_string(json, "path", line->path ?: "");
	} else if (line->type == LINE_EXIT) {
		json_uint(json, "exit_code", WIFEXITED(status) ? WEXITSTATUS(status) : 0);
		json_uint(json, "signal", WIFSIGNALED(status) ? WTERMSIG(status) : 0);
		json_bool(json, "last_thread", change->is_last);
	}
}

/* As text, because many readers of JSON keep only 53 bits of a number. */
static void write_address(struct json_writer *json, const char *key, u64 address)
{
	char text[sizeof("0x") + 16];

	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	json_string(json, key, text);
}

static void write_mmap(struct json_writer *json, const struct line *line)
{
	bool is_anonymous = !strcmp(line->path, "//anon");

	json_string(json, "path", is_anonymous ? "" : line->path);
	write_address(json, "start", line->code.start);
	write_address(json, "end", line->code.start + line->code.size);
	write_address(json, "offset", line->code.inode ? line->code.offset : 0);
	json_uint(json, "inode", line->code.inode);
}

static void write_sample(struct json_writer *json, const struct line *line,
			 struct frame_texts *frames, const struct trigger *trigger)
{
	const struct profile *profile = frames->profile;
	struct sample sample = line->sample.placement.sample;
	const struct task *task = profile_task(profile, sample.task);

	sample.value = line->sample.weight;
	sample = present_sample(profile, trigger, sample);
	json_string(json, "comm", profile_string(profile, task->comm));
	json_string(json, "metric", trigger->name);
	json_uint(json, "value", sample.value);
	json_string(json, "unit", trigger_unit(trigger));
	if (times_waits(trigger))
		json_uint(json, "duration_ns", line->sample.weight);
	json_string(json, "state", state_names[sample.state]);
	json_string(json, "unwound", ending_names[sample.ending]);
	json_begin_array(json, "stack");
	frame_texts_write(frames, json, &sample);
	json_end_array(json);
}

void line_write_json(FILE *out, const struct line *line, struct frame_texts *frames,
		     const struct sampling_settings *sampling)
{
	struct json_writer json = { .out = out, .compact = true };

	json_begin_object(&json, NULL);
	json_string(&json, "type", type_names[line->type]);
	json_uint(&json, "time_ns", line->time_ns);
	json_uint(&json, "cpu", line->cpu);
	json_uint(&json, "pid", line->pid);
	json_uint(&json, "tid", line->tid);
	if (line->type == LINE_SAMPLE) {
		write_sample(&json, line, frames, &sampling->triggers.items[line->sample.metric]);
	} else if (line->type == LINE_MMAP) {
		write_mmap(&json, line);
	} else if (line->type == LINE_LOST) {
		json_uint(&json, "count", line->lost.count);
		json_string(&json, "cause", cause_names[line->lost.cause]);
	} else {
		write_change(&json, line);
	}
	json_end_object(&json);
}
