#include "collect/dispatch.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/preflight.h"
#include "runtime/perf_map/inherited.h"

/* A census waits so long for the tables that its stacks need, then cuts those without room. */
#define CENSUS_PATIENCE_NS (5 * NS_PER_S)
#define CENSUS_GLANCE_NS   (5 * NS_PER_MS)

static u64 unix_time_of(const struct dispatch *dispatch, const struct record *record)
{
	return realtime_ns() - (capture_now(dispatch->epochs->capture) - record->time_ns);
}

static void handle_mmap(struct dispatch *dispatch, const struct record *record)
{
	const struct mapped_code *code = &record->code;
	struct mapping_report report = {
		.start = code->start,
		.end = code->start + code->size,
		.offset = code->offset,
		.inode = code->inode,
		.shared = code->shared,
		.path = code->name,
		.seen_ns = unix_time_of(dispatch, record),
	};
	const struct process *process;

	processes_map(dispatch->processes, record->pid, &report);
	process = jitdump_pid(code->name) ? processes_find(dispatch->processes, record->pid) : NULL;
	if (process)
		catalog_outdate(dispatch->intake->catalog, process->image, report.seen_ns);
}

static void handle_fork(struct processes *processes, const struct record *record)
{
	struct process *child = processes_fork(processes, record->parent, record->pid);

	child->layout.history->own_pid = record->own_pid;
	child->layout.history->parents_own_pid = record->parents_own_pid;
	perf_map_mark_fork(processes, child);
}

static void handle_kernel_code(struct dispatch *dispatch, const struct mapped_code *text)
{
	struct kernel_code code = { text->start, text->size };

	reused_text_note(&dispatch->epochs->open->reused_text, text->start, text->size, text->name);
	if (text->is_unloaded)
		return;
	snprintf(code.name, sizeof(code.name), "%s", text->name);
	symbolizer_announce(dispatch->services->symbolizer, &code);
}

static void handle_missed_page(struct dispatch *dispatch, const struct missed_page_record *page)
{
	if (!dispatch->has_stopped)
		page_in(&dispatch->paging, dispatch->services->inspector,
			(struct thread_id){ page->pid, page->tid }, page->address, page->size);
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

	intake_count(dispatch->intake, epochs_tally(dispatch->epochs, epoch),
		     &(struct count_record){ .key = *key, .count = count },
		     capture_counted(dispatch->epochs->capture), NULL);
}

static void handle_record(void *context, const struct record *record)
{
	struct dispatch *dispatch = context;
	struct processes *processes = dispatch->processes;
	struct placement *placement = dispatch->observe(dispatch->context, record);

	processes->now_ns = record->time_ns;
	switch (record->type) {
	case RECORD_SAMPLE:
		intake_sample(dispatch->intake,
			      epochs_tally(dispatch->epochs, record->sample.header->epoch),
			      &record->sample, unix_time_of(dispatch, record), placement);
		break;
	case RECORD_COUNT:
		if (placement || !record->count->is_echo)
			intake_count(
				dispatch->intake,
				epochs_tally(dispatch->epochs, record->count->epoch), record->count,
				(struct period){ record->time_ns, record->time_ns }, placement);
		break;
	case RECORD_STACK_PIECE:
		intake_stack_piece(dispatch->intake, record);
		break;
	case RECORD_NAME_PIECE:
		script_stacks_add_piece(
			&epochs_tally(dispatch->epochs, record->name.header->epoch)->scripts,
			&dispatch->intake->script_reader.sources, record->name.header,
			record->name.bytes);
		break;
	case RECORD_MISSED_PAGE:
		handle_missed_page(dispatch, record->page);
		break;
	case RECORD_COPY_QUESTION:
		copy_answers_ask(&dispatch->intake->copy_answers, record->question);
		break;
	case RECORD_FORK:
		/* Each may set off a job, and the end waits for all. */
		if (!dispatch->has_stopped)
			handle_fork(processes, record);
		break;
	case RECORD_EXEC:
		processes_exec(processes, record->pid);
		break;
	case RECORD_MMAP:
		handle_mmap(dispatch, record);
		break;
	case RECORD_PROCESS_EXIT:
		processes_exit(processes, record->pid);
		break;
	case RECORD_THREAD_EXIT:
	case RECORD_TASK_CHANGE:
	case RECORD_NEW_CGROUP:
		break;
	case RECORD_KERNEL_CODE:
		handle_kernel_code(dispatch, &record->code);
		break;
	case RECORD_GAP:
		processes_note_gap(processes, capture_now(dispatch->epochs->capture));
		break;
	case RECORD_LOST:
		dispatch->lost_records += record->lost_records;
		break;
	case RECORD_THROTTLED:
		handle_throttling(dispatch);
		break;
	}
}

void dispatch_catch_up(void *context)
{
	const struct dispatch *dispatch = context;

	capture_read(dispatch->epochs->capture);
}

static bool census_must_wait(struct dispatch *dispatch)
{
	u64 now = monotonic_ns();

	dispatch->crowded_ns =
		intake_is_crowded(dispatch->intake) ? dispatch->crowded_ns ?: now : 0;
	return dispatch->intake->unread_stacks ||
	       (dispatch->crowded_ns && now < dispatch->crowded_ns + CENSUS_PATIENCE_NS);
}

/* The buffers are read meanwhile. The inspector sees to it that no read takes long. */
static void pace_census(void *context)
{
	struct dispatch *dispatch = context;

	while (census_must_wait(dispatch)) {
		intake_read_stacks(dispatch->intake);
		jobs_await(dispatch->services->inspector->jobs, CENSUS_GLANCE_NS);
		services_collect(dispatch->services);
		dispatch_catch_up(dispatch);
	}
}

struct capture_handlers dispatch_handlers(struct dispatch *dispatch)
{
	return (struct capture_handlers){ handle_record, handle_count, dispatch, pace_census };
}
