#include "process/processes.h"

#include "base/clock.h"
#include "base/task.h"
#include "process/moved_text.h"

#define REREAD_NS      (100 * NS_PER_MS)
#define CORRECTION_NS  NS_PER_S
#define SPARE_MAPPINGS 4096
/* A process pays for each search for moved text with a time, and may run up a debt. */
#define SEARCH_PRICE_NS	 (250 * NS_PER_MS)
#define SEARCH_CREDIT_NS (32 * SEARCH_PRICE_NS)

/* A look at /proc, which is good if the process keeps its layout until the look has ended. */
struct reading {
	struct job job;
	struct processes *processes;
	struct thread_id thread;
	struct origin *origin;
	u64 since_ns;
	struct address_space *result;
	struct address_space *at_exit; /* what was recorded, if the process has exited meanwhile */
	bool is_spoilt, is_search;
};

void processes_init(struct processes *processes, bool track_all, struct inspector *inspector)
{
	*processes = (struct processes){ TABLE_OF(struct process, parent), track_all,
					 .inspector = inspector };
}

void processes_deinit(struct processes *processes)
{
	table_for_each(struct process, process, &processes->by_pid)
		layout_deinit(&process->layout);
	table_deinit(&processes->by_pid);
	vec_deinit(&processes->readings);
}

struct process *processes_find(const struct processes *processes, u32 pid)
{
	return table_find(&processes->by_pid, &pid);
}

static void replace_layout(struct processes *processes, struct process *process,
			   struct layout layout)
{
	vec_for_each(reading, &processes->readings)
		(*reading)->is_spoilt |= (*reading)->thread.pid == process->pid;
	layout_deinit(&process->layout);
	process->layout = layout;
	process->first_size = layout.recorded->mappings.len;
	process->since_ns = processes->now_ns;
	process->next_read_ns = 0;
}

static void begin_anew(struct processes *processes, struct process *process)
{
	replace_layout(processes, process, layout_from_now(&process->layout));
}

struct process *processes_add(struct processes *processes, u32 pid)
{
	struct process *process = table_insert(&processes->by_pid, &pid, NULL);
	bool in_gap = processes->now_ns < processes->gap_end_ns;

	if (!process->layout.recorded)
		replace_layout(processes, process, layout_from_now(NULL));
	else if (process->since_ns < processes->gap_end_ns && !in_gap)
		begin_anew(processes, process);
	process->layout.in_doubt = in_gap;
	return process;
}

static bool is_tracked(const struct processes *processes, u32 pid)
{
	return pid && (processes->track_all || processes_find(processes, pid));
}

static void read_origin(struct job *job)
{
	struct reading *reading = container_of(job, struct reading, job);
	struct code_owner owner = { reading->processes->inspector, reading->thread };

	reading->result = read_maps_and_moved_text(&owner, reading->processes->stalls);
}

/* What had been recorded by the end of the reading, or more. NULL if that cannot be told. */
static struct address_space *recorded_after(const struct processes *processes,
					    const struct reading *reading)
{
	if (reading->is_spoilt || reading->since_ns < processes->gap_end_ns)
		return NULL;
	return reading->at_exit ?: processes_find(processes, reading->thread.pid)->layout.recorded;
}

/* The record of a copy could not be known for one while the origin was unread. */
static bool hides_moved_text(const struct address_space *recorded, const struct address_space *read)
{
	vec_for_each(mapping, &read->mappings)
		if (mapping->file && mapping->file->is_copy &&
		    address_space_find(recorded, mapping->start))
			return true;
	return false;
}

static void settle_origin(struct job *job)
{
	AUTO_FREE struct reading *reading = container_of(job, struct reading, job);
	struct processes *processes = reading->processes;
	struct address_space *recorded = NULL;

	if (reading->result && processes->catch_up) {
		processes->catch_up(processes->context);
		recorded = recorded_after(processes, reading);
	}
	if (recorded) {
		origin_settle(reading->origin, reading->result, recorded);
		if (!reading->at_exit && !reading->is_search &&
		    hides_moved_text(recorded, reading->result))
			processes_seek_moved_text(processes, reading->thread.pid);
	} else {
		reading->origin->state = ORIGIN_UNREAD;
		address_space_put(reading->result);
	}
	origin_put(reading->origin);
	address_space_put(reading->at_exit);
	/* They end in the order in which they began. */
	vec_remove(&processes->readings, 0, 1);
}

static void begin_reading(struct processes *processes, struct process *process,
			  struct thread_id thread, struct origin *origin)
{
	struct reading *reading;

	if (!origin || origin->state != ORIGIN_UNREAD)
		return;
	process->next_read_ns = processes->now_ns + REREAD_NS;
	origin->state = ORIGIN_BEING_READ;
	reading = must_calloc(1, sizeof(*reading));
	*reading = (struct reading){
		{ read_origin, settle_origin },
		processes,
		thread,
		origin_get(origin),
		process->since_ns,
		.is_search = origin == process->layout.search,
	};
	vec_push(&processes->readings, reading);
	jobs_submit(processes->inspector->jobs, &reading->job);
}

const struct layout *processes_layout(struct processes *processes, struct thread_id thread)
{
	struct process *process = processes_add(processes, thread.pid);

	if (!process->layout.in_doubt && processes->now_ns >= process->next_read_ns) {
		begin_reading(processes, process, thread, process->layout.origin);
		begin_reading(processes, process, thread, process->layout.search);
	}
	return &process->layout;
}

struct process *processes_fork(struct processes *processes, u32 parent_pid, u32 child_pid)
{
	/* The child may be gone, or have called exec(), by the time that its sample is read. */
	struct layout layout = layout_copy(
		processes_layout(processes, (struct thread_id){ parent_pid, parent_pid }));
	struct process *child = table_insert(&processes->by_pid, &child_pid, NULL);

	history_add(&layout.history,
		    (struct history){ HAPPENED_FORK, processes->now_ns, parent_pid,
				      .recorded = layout.in_doubt
							  ? NULL
							  : address_space_share(layout.recorded),
				      .origin = origin_get(layout.origin) });
	child->parent = parent_pid;
	child->is_bystander = false;
	replace_layout(processes, child, layout);
	return child;
}

void processes_exec(struct processes *processes, u32 pid)
{
	struct layout layout;

	if (!is_tracked(processes, pid))
		return;
	layout = layout_after_exec();
	history_add(&layout.history, (struct history){ HAPPENED_EXEC, processes->now_ns });
	replace_layout(processes, table_insert(&processes->by_pid, &pid, NULL), layout);
}

bool processes_seek_moved_text(struct processes *processes, u32 pid)
{
	struct process *process = processes_add(processes, pid);

	if (process->paid_off_ns > processes->now_ns + SEARCH_CREDIT_NS)
		return false;
	process->paid_off_ns = MAX(process->paid_off_ns, processes->now_ns) + SEARCH_PRICE_NS;
	process->next_read_ns = 0;
	layout_call_for_search(&process->layout);
	return true;
}

/* Text is moved by mapping memory over it, filling that, and mostly protecting it afterwards. */
static bool may_move_text(struct process *process, const struct mapping_report *report)
{
	const struct mapping *former = layout_guess(&process->layout, report->start);
	bool replaces_file = former && former->file,
	     goes_on = process->moving_text == report->start;

	/* The kernel may put the vDSO in a hole that it has left in the dynamic linker. */
	if (is_of_file(report) || !strcmp(report->path, "[vdso]") || (!replaces_file && !goes_on))
		return false;
	process->moving_text = replaces_file ? report->start : 0;
	return task_lives(process->pid, UNTIL_REAPED);
}

void processes_map(struct processes *processes, u32 pid, const struct mapping_report *report)
{
	struct process *process = is_tracked(processes, pid) ? processes_add(processes, pid) : NULL;
	bool is_suspect;

	if (!process)
		return;
	is_suspect = may_move_text(process, report);
	/* No record tells of munmap(), so a JIT that keeps moving its code leaves dead mappings. */
	if (process->layout.recorded->mappings.len >= 2 * process->first_size + SPARE_MAPPINGS)
		begin_anew(processes, process);
	address_space_map(&process->layout.recorded, report);
	if (is_suspect)
		processes_seek_moved_text(processes, pid);
	if (is_of_file(report) && jitdump_pid(report->path))
		history_add(&process->layout.history,
			    (struct history){ HAPPENED_JITDUMP, processes->now_ns,
					      .jitdump = { report->start, report->end,
							   .file = mapped_file_create(report) } });
}

void processes_exit(struct processes *processes, u32 pid)
{
	struct process *process = processes_find(processes, pid);

	if (!process)
		return;
	vec_for_each(reading, &processes->readings)
		if ((*reading)->thread.pid == pid && !(*reading)->at_exit)
			(*reading)->at_exit = address_space_share(process->layout.recorded);
	layout_deinit(&process->layout);
	table_remove(&processes->by_pid, &pid);
}

void processes_note_gap(struct processes *processes, u64 end_ns)
{
	processes->gap_end_ns = MAX(processes->gap_end_ns, end_ns);
}

void processes_correct(struct processes *processes, u32 pid)
{
	struct process *process = processes_find(processes, pid);

	if (process && processes->now_ns >= process->since_ns + CORRECTION_NS)
		begin_anew(processes, process);
}

void processes_sweep(struct processes *processes)
{
	for (u32 i = processes->by_pid.len; i-- > 0;) {
		struct process *process = table_at(&processes->by_pid, i);

		/* Whatever is gone at two sweeps running has no record left to come. */
		if (task_lives(process->pid, UNTIL_REAPED))
			process->missed = false;
		else if (process->missed)
			processes_exit(processes, process->pid);
		else
			process->missed = true;
	}
}

struct code_owner processes_owner(const struct processes *processes, struct thread_id thread)
{
	const struct process *process = processes_find(processes, thread.pid);
	struct code_owner owner = { processes->inspector, thread };

	for (size_t i = 0; process && process->parent && i < ARRAY_SIZE(owner.ancestors); i++) {
		owner.ancestors[i] = process->parent;
		process = processes_find(processes, process->parent);
	}
	return owner;
}
