/*
 * The engine for where BPF cannot run. perf writes each sample's registers, stack and kernel frames
 * into the buffers, and its own records of tasks. This filters them, and turns them into what the
 * programs would have sent: every sample is a hand-over that has no frames yet.
 */
#include "capture/engine.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/task.h"
#include "capture/comm_glob.h"
#include "capture/perf/samplers.h"
#include "capture/preflight.h"

/* A process that keeps starting threads has them inherit from those that we have reached. */
#define MOST_THREAD_SCANS 4

struct perf_capture {
	struct capture capture;
	struct samplers samplers;
	struct perf_tasks tasks;
	struct capture_totals totals;
	u64 start_ns, end_ns; /* of the samples that count */
	u32 epoch;
	u64 epoch_ns;
	struct table chosen_cgroups;
	u64 newest_cgroup;
	/* perf does not say what it has lost, so that is taken to be like the last sample. */
	u32 last_metric;
	u64 last_weight, lost_weight[MAX_METRICS];
	u64 seed;
	bool has_lost_a_process;
};

static struct perf_capture *perf_of(const struct capture *capture)
{
	return container_of(capture, struct perf_capture, capture);
}

static void deliver(const struct perf_capture *perf, const struct record *record)
{
	perf->capture.handlers.record(perf->capture.handlers.context, record);
}

static u64 id_of(const struct perf_capture *perf, const void *bytes, size_t size)
{
	return XXH3_64bits_withSeed(bytes, size, perf->seed) | 1;
}

static bool is_of_run(const struct perf_capture *perf, const struct record *record)
{
	return record->time_ns >= perf->start_ns && record->time_ns < perf->end_ns;
}

/* perf says nothing of a new cgroup before its first sample, but their ids only ever rise. */
static bool is_in_chosen_cgroup(struct perf_capture *perf, const struct perf_sample *sample,
				u64 time_ns)
{
	if (sample->cgroup > perf->newest_cgroup) {
		perf->newest_cgroup = sample->cgroup;
		deliver(perf, &(struct record){ RECORD_NEW_CGROUP, .time_ns = time_ns });
	}
	return table_find(&perf->chosen_cgroups, &sample->cgroup);
}

static enum sampled_task identify(struct perf_capture *perf, const struct perf_sample *sample,
				  u32 cpu, struct task_identity *identity)
{
	const struct target_settings *target = perf->capture.settings.target;

	if (sample->thread.pid)
		return perf_tasks_identify(&perf->tasks, sample->thread, sample->sampler->source,
					   cursor_left(&sample->stack), identity);
	if (!target->include_idle || names_tasks(target) || target->comm || filters_cgroups(target))
		return NO_TARGET;
	*identity = (struct task_identity){ .process_comm = "swapper" };
	snprintf(identity->comm, COMM_SIZE, "swapper/%u", cpu % MOST_CPUS);
	return TARGET;
}

static void deliver_stack(struct perf_capture *perf, const struct perf_sample *sample,
			  struct record record, struct handover *handover)
{
	struct stack_piece_record piece = { RECORD_STACK_PIECE, .size = cursor_left(&sample->stack),
					    .copy.serial = (u32)perf->totals.user_stacks++,
					    .address = register_value(&sample->regs, REGISTER_SP) };

	*handover = (struct handover){ .start = sample->regs, .copy = piece.copy };
	walk_begin(&handover->stop, &sample->regs);
	handover->stop.max_depth = perf->capture.settings.sampling->max_depth;
	/* perf does not say where the main stack began, but it was no lower. */
	if (sample->thread.tid == sample->thread.pid)
		handover->stop.main_stack = piece.address;
	record.type = RECORD_STACK_PIECE;
	record.piece.header = &piece;
	record.piece.bytes = sample->stack.at;
	if (piece.size)
		deliver(perf, &record);
}

static void take_sample(struct perf_capture *perf, struct record record, struct cursor body)
{
	struct sample_record header = { RECORD_SAMPLE, .epoch = perf->epoch };
	u64 step_ns = perf->capture.settings.sampling->step_ns;
	struct perf_sample sample;
	struct handover handover;
	enum sampled_task task;

	if (!is_of_run(perf, &record) || !perf_sample_parse(&sample, body, &perf->samplers.by_id))
		return;
	perf->last_metric = header.key.metric = sample.sampler->metric;
	perf->last_weight = header.weight = sample.weight;
	if (names_owners(perf->capture.settings.target) &&
	    !is_in_chosen_cgroup(perf, &sample, record.time_ns))
		return;
	task = identify(perf, &sample, record.cpu, &header.task);
	if (task == NO_TARGET)
		return;
	perf->totals.sent++;
	header.task.cgroup = header.task.pid ? sample.cgroup : 0;
	header.key.task = id_of(perf, &header.task, sizeof(header.task));
	header.key.walk_end = WALK_WHOLE;
	if (step_ns && record.time_ns > perf->epoch_ns)
		header.key.step = (record.time_ns - perf->epoch_ns) / step_ns;
	header.kernel_frames = sample.kernel_frame_count;
	if (header.kernel_frames) {
		header.key.kernel_leaf = sample.kernel_frames[0];
		header.key.kernel_callers = id_of(perf, sample.kernel_frames + 1,
						  sizeof(u64) * (header.kernel_frames - 1));
	}
	if (sample.has_user_side && task == TARGET) {
		header.flags = SAMPLE_HANDED_OVER;
		deliver_stack(perf, &sample, record, &handover);
	}
	record.type = RECORD_SAMPLE;
	record.pid = header.task.pid;
	record.tid = header.task.tid;
	/* There are none of the others, but even no bytes are copied from somewhere. */
	record.sample = (struct raw_sample){ &header,	      sample.kernel_frames,
					     (void *)&header, (void *)&header,
					     (void *)&header, header.flags ? &handover : NULL };
	deliver(perf, &record);
}

/* An exec that gains privileges is reported as an exit, for it ends the task's own events. */
static bool is_false_exit(struct perf_capture *perf, u32 pid)
{
	if (!perf_tasks_is_loading(&perf->tasks, pid))
		return false;
	if (perf->samplers.rights.every_task)
		return true;
	if (!perf->has_lost_a_process)
		log_warning(
			"%u has started a protected program, like a setuid one, so neither it nor "
			"its children are sampled any more; run as root, with sudo",
			pid);
	perf->has_lost_a_process = true;
	return false;
}

static void take_fork_or_exit(struct perf_capture *perf, struct record record, u32 type,
			      struct cursor body)
{
	struct perf_ids parent;

	record.pid = cursor_u32(&body);
	record.parent = parent.pid = cursor_u32(&body);
	record.tid = cursor_u32(&body);
	parent.tid = cursor_u32(&body);
	if (type == PERF_RECORD_FORK) {
		record.type = RECORD_FORK;
		if (perf_tasks_fork(&perf->tasks, parent,
				    (struct perf_ids){ record.pid, record.tid }))
			deliver(perf, &record);
		return;
	}
	if (is_false_exit(perf, record.pid))
		return;
	record.type = RECORD_THREAD_EXIT;
	deliver(perf, &record);
	record.type = RECORD_PROCESS_EXIT;
	if (perf_tasks_exit(&perf->tasks, (struct perf_ids){ record.pid, record.tid }))
		deliver(perf, &record);
}

static void take_name(struct perf_capture *perf, struct perf_event_header header,
		      struct cursor body)
{
	struct perf_ids thread;

	cursor_copy(&body, &thread, sizeof(thread));
	perf_tasks_rename(&perf->tasks, thread, cursor_string(&body),
			  header.misc & PERF_RECORD_MISC_COMM_EXEC);
}

/* Samples are by far the largest records, so nearly all that have not fitted are those. */
static void count_loss(struct perf_capture *perf, const struct record *record)
{
	if (record->time_ns < perf->start_ns)
		return;
	perf->totals.lost.by_cause[DROP_BUFFER_FULL] += record->lost_records;
	perf->lost_weight[perf->last_metric] += record->lost_records * perf->last_weight;
}

static void translate(void *context, struct record record, struct cursor bytes)
{
	struct perf_capture *perf = context;
	struct perf_event_header header;
	struct cursor body = bytes;
	struct record parsed;

	if (record.type == RECORD_GAP) {
		perf_tasks_doubt(&perf->tasks);
		return;
	}
	cursor_copy(&body, &header, sizeof(header));
	if (header.type == PERF_RECORD_SAMPLE)
		return take_sample(perf, record, body);
	if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT)
		return take_fork_or_exit(perf, record, header.type, body);
	if (header.type == PERF_RECORD_COMM)
		take_name(perf, header, body);
	if (header.type == PERF_RECORD_MMAP2)
		perf_tasks_note_mapping(&perf->tasks, cursor_u32(&body));
	if (!record_parse(&parsed, bytes.at, cursor_left(&bytes)))
		return;
	parsed.cpu = record.cpu;
	parsed.time_ns = record.time_ns;
	if (parsed.type == RECORD_LOST)
		count_loss(perf, &parsed);
	deliver(perf, &parsed);
}

static struct error *init(struct capture *capture)
{
	const struct capture_settings *settings = &capture->settings;
	struct perf_capture *perf = perf_of(capture);

	perf_tasks_init(&perf->tasks, settings->target);
	perf->start_ns = perf->end_ns = UINT64_MAX;
	perf->last_weight = 1;
	perf->chosen_cgroups = SET_OF(u64);
	perf->seed = secret_seed();
	capture->merge.translation = (struct translation){ translate, perf };
	/* So that both engines refuse the same patterns. */
	if (settings->target->comm)
		TRY(comm_glob_compile(&(struct comm_glob){ 0 }, settings->target->comm));
	return samplers_init(&perf->samplers, &capture->buffers);
}

static void deinit(struct capture *capture)
{
	samplers_deinit(&perf_of(capture)->samplers);
	perf_tasks_deinit(&perf_of(capture)->tasks);
	table_deinit(&perf_of(capture)->chosen_cgroups);
}

/* Even for -L, since any thread may map what another one runs. */
static struct error *attach_threads(struct perf_capture *perf, u32 pid)
{
	struct error *error = NULL;
	u32_vec tids = { 0 };
	bool has_found = true;

	for (int scan = 0; scan < MOST_THREAD_SCANS && has_found && !error; scan++) {
		has_found = false;
		tids.len = 0;
		task_list_threads(pid, &tids);
		vec_for_each(tid, &tids) {
			if (error || !perf_tasks_attach(&perf->tasks, *tid))
				continue;
			error = samplers_add_thread(&perf->samplers, *tid);
			has_found = true;
		}
	}
	vec_deinit(&tids);
	return error;
}

static struct error *want(struct capture *capture, u32 id, u32 bits)
{
	struct perf_capture *perf = perf_of(capture);

	perf_tasks_want(&perf->tasks, id, bits);
	return perf->samplers.rights.every_task || bits == WANT_THREAD ? NULL
								       : attach_threads(perf, id);
}

static struct error *choose_cgroup(struct capture *capture, u64 id, bool is_chosen)
{
	if (is_chosen)
		table_insert(&perf_of(capture)->chosen_cgroups, &id, NULL);
	else
		table_remove(&perf_of(capture)->chosen_cgroups, &id);
	return NULL;
}

static void drain(struct capture *capture)
{
	capture_read_records(capture);
	perf_tasks_prune(&perf_of(capture)->tasks, false);
}

static void next_epoch(struct capture *capture)
{
	capture_read_records(capture);
	samplers_flush_losses(&perf_of(capture)->samplers);
	capture_read_records(capture);
	perf_of(capture)->epoch++;
	perf_of(capture)->epoch_ns = capture_now(capture);
}

static void start(struct capture *capture)
{
	struct perf_capture *perf = perf_of(capture);

	next_epoch(capture);
	perf->epoch = 0;
	perf->epoch_ns = perf->start_ns = capture_now(capture);
	samplers_turn(&perf->samplers, true);
}

static void stop(struct capture *capture)
{
	perf_of(capture)->end_ns = capture_now(capture);
	samplers_turn(&perf_of(capture)->samplers, false);
	next_epoch(capture);
}

static struct capture_totals totals(const struct capture *capture)
{
	struct capture_totals so_far = perf_of(capture)->totals;

	so_far.taken = so_far.sent + drops_sum(&so_far.lost);
	return so_far;
}

static u64 take_lost_weight(struct capture *capture, u32 epoch __attribute__((unused)), u32 metric)
{
	u64 weight = perf_of(capture)->lost_weight[metric];

	perf_of(capture)->lost_weight[metric] = 0;
	return weight;
}

static void prune_processes(struct capture *capture)
{
	perf_tasks_prune(&perf_of(capture)->tasks, true);
}

static u32 tracked_threads(const struct capture *capture)
{
	return perf_tasks_count_living_threads(&perf_of(capture)->tasks);
}

static u64 map_memory(const struct capture *capture __attribute__((unused)))
{
	return 0;
}

const struct capture_engine perf_engine = {
	.name = "perf",
	.size = sizeof(struct perf_capture),
	.init = init,
	.deinit = deinit,
	.want = want,
	.choose_cgroup = choose_cgroup,
	.start = start,
	.read = capture_read_records,
	.drain = drain,
	.next_epoch = next_epoch,
	.forget_ids = drain,
	.stop = stop,
	.totals = totals,
	.take_lost_weight = take_lost_weight,
	.prune_processes = prune_processes,
	.tracked_threads = tracked_threads,
	.map_memory = map_memory,
};
