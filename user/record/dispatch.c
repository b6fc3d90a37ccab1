#include "record/dispatch.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/preflight.h"

static void handle_mmap(struct dispatch *dispatch, const struct event *event)
{
	const struct code_event *code = &event->code;
	u64 age_ns = capture_now(dispatch->epochs->capture) - event->time_ns;
	struct mapping_report report = {
		.start = code->start,
		.end = code->start + code->size,
		.offset = code->offset,
		.inode = code->inode,
		.shared = code->shared,
		.path = code->name,
		.seen_ns = realtime_ns() - age_ns,
	};

	processes_map(dispatch->intake->processes, event->pid, &report);
}

static void handle_kernel_code(struct dispatch *dispatch, const struct code_event *event)
{
	struct kernel_code code = { event->start, event->size };

	snprintf(code.name, sizeof(code.name), "%s", event->name);
	symbolizer_announce(dispatch->intake->catalog->symbolizer, &code);
}

/* The kernel also throttles the clock of an idle CPU, whose tick has stopped, at no cost to us. */
static bool throttling_costs_samples(const struct sampling_settings *sampling)
{
	vec_for_each(trigger, &sampling->triggers)
		if (trigger->kind == TRIGGER_HARDWARE)
			return true;
	return kernel_setting("perf_event_max_sample_rate", 0) < sampling->frequency;
}

static void handle_throttling(struct dispatch *dispatch)
{
	if (dispatch->warned_of_throttling || !throttling_costs_samples(dispatch->epochs->sampling))
		return;
	log_warning("the kernel held sampling back, so counts are too low; lower -F, or raise -c");
	dispatch->warned_of_throttling = true;
}

static void handle_count(void *context, u32 epoch, const struct count_key *key, struct count count)
{
	const struct dispatch *dispatch = context;

	tally_count(epochs_tally(dispatch->epochs, epoch), key, count);
}

static void handle_event(void *context, const struct event *event)
{
	struct dispatch *dispatch = context;
	struct processes *processes = dispatch->intake->processes;
	struct placement *placement =
		dispatch->stream ? event_stream_take(dispatch->stream, event) : NULL;

	switch (event->type) {
	case EVENT_SAMPLE:
		intake_sample(dispatch->intake,
			      epochs_tally(dispatch->epochs, event->sample.record->epoch),
			      &event->sample, placement);
		break;
	case EVENT_COUNT:
		if (!event->count->is_echo)
			handle_count(dispatch, event->count->epoch, &event->count->key,
				     event->count->count);
		break;
	case EVENT_STACK_PIECE:
		intake_stack_piece(dispatch->intake, event);
		break;
	case EVENT_FORK:
		processes_fork(processes, event->parent, event->pid);
		break;
	case EVENT_EXEC:
		processes_exec(processes, event->pid);
		break;
	case EVENT_MMAP:
		handle_mmap(dispatch, event);
		break;
	case EVENT_PROCESS_EXIT:
		processes_exit(processes, event->pid);
		targets_note_exit(dispatch->targets, event);
		break;
	case EVENT_THREAD_EXIT:
		targets_note_exit(dispatch->targets, event);
		break;
	case EVENT_TASK_CHANGE:
		break;
	case EVENT_KERNEL_CODE:
		handle_kernel_code(dispatch, &event->code);
		break;
	case EVENT_LOST:
		dispatch->lost_records += event->lost_records;
		processes_distrust(processes);
		break;
	case EVENT_THROTTLED:
		handle_throttling(dispatch);
		break;
	}
}

struct capture_handlers dispatch_handlers(struct dispatch *dispatch)
{
	return (struct capture_handlers){ handle_event, handle_count, dispatch };
}
