#include "collect/intake.h"

#include <errno.h>

#include "abi.h"
#include "collect/held_sample.h"
#include "collect/tally_counts.h"

/* Far more than any machine has; it bounds what a damaged record could make us allocate. */
#define MAX_WORKSPACES	   65536
#define LARGEST_STACK_COPY (4 * MIB)
/* After so many, a sample goes on with the code that is known. */
#define MAX_TURNS 8

struct arriving_stack {
	u32 serial;
	struct stack_copy copy;
};

struct held_count {
	struct job turn;
	struct intake *intake;
	struct tally *tally;
	struct placement *result;
	u32 turns;
	struct count_record record;
	struct period when;
};

/* A program can read only the current task's stack, so the inspector reads the waiting threads'. */
struct census_batch {
	struct job job;
	struct intake *intake;
	u32 len;
	struct held_sample *samples[INSPECTOR_BATCH];
	struct memory_read reads[INSPECTOR_BATCH];
};

void intake_init(struct intake *intake, struct catalog *catalog, struct processes *processes,
		 struct cgroups *cgroups)
{
	*intake = (struct intake){
		.catalog = catalog,
		.processes = processes,
		.cgroups = cgroups,
		.inspector = catalog->services.inspector,
		.unwinder = catalog->services.unwinder,
		.budget = catalog->memory->shares.waiting_walks / 2,
	};
	script_reader_init(&intake->script_reader, intake->inspector);
	copy_answers_init(&intake->copy_answers, processes, catalog->services.known_files);
}

void intake_deinit(struct intake *intake)
{
	vec_for_each(arriving, &intake->arriving)
		stack_copy_deinit(&arriving->copy);
	vec_deinit(&intake->arriving);
	script_reader_deinit(&intake->script_reader);
	copy_answers_deinit(&intake->copy_answers);
}

/* The pieces that have come for @id. Those of an earlier sample, whose record was lost, go. */
static struct stack_copy *arriving_copy(struct intake *intake, struct copy_id id)
{
	struct arriving_stack *arriving;

	id.workspace %= MAX_WORKSPACES;
	while (intake->arriving.len <= id.workspace)
		vec_push(&intake->arriving, { 0 });
	arriving = &intake->arriving.items[id.workspace];
	if (arriving->serial != id.serial)
		stack_copy_clear(&arriving->copy);
	arriving->serial = id.serial;
	return &arriving->copy;
}

void intake_stack_piece(struct intake *intake, const struct record *record)
{
	const struct stack_piece_record *piece = record->piece.header;

	stack_copy_add(arriving_copy(intake, piece->copy), piece->address, record->piece.bytes,
		       piece->size);
}

/* Tells the tally what @id stands for. */
static struct code *learn_code(struct intake *intake, struct tally *tally, u64 id)
{
	struct code *code = catalog_use_id(intake->catalog, id)
				    ?: &binaries_missing(&intake->catalog->binaries, "", 0)->code;

	tally_learn_code(tally, id, code);
	return code;
}

static void take_walked(struct intake *intake, struct tally *tally, const struct raw_sample *sample,
			struct period when, struct placement *result)
{
	const struct sample_record *header = sample->header;
	const struct count_key *key = &header->key;
	struct placement placement;

	for (u32 i = 0; i < header->ranges; i++)
		learn_code(intake, tally, sample->ranges[i].code);
	if (has_runtime_frames(sample))
		learn_code(intake, tally, header->task.image);
	if (key->user_callers && !tally_knows(tally, ID_USER_CALLERS, key->user_callers))
		tally_learn_user_callers(tally, key->user_callers, sample->user_frames,
					 header->user_frames);
	if (key->script)
		tally_learn_script(tally, key->script,
				   (struct script_frames){ sample->script_frames,
							   header->script_frames,
							   header->language });
	placement = tally_place(tally, key);
	placement.when = when;
	deliver_sample(tally, header, placement, result);
}

static void take_over(struct intake *intake, struct held_sample *held)
{
	const struct raw_sample *raw = &held->raw;
	const struct task_identity *task = &raw->header->task;
	struct handed_walk *sample = handed_walk_create(raw, held->site.taken_ns);

	sample->tally = held->tally;
	sample->result = held->result;
	sample->when = held->when;
	sample->if_unreadable = held->if_unreadable;
	for (u32 i = 0; i < raw->header->ranges; i++) {
		const struct code_range *range = &raw->ranges[i];

		handed_walk_add_range(sample, range->start, range->end,
				      make_frame(FRAME_FILE, range->code, range->offset),
				      learn_code(intake, held->tally, range->code));
	}
	if (has_runtime_frames(raw))
		handed_walk_hold(sample, task->image, learn_code(intake, held->tally, task->image));
	held_sample_prepare_walk(held, intake->catalog, sample);
	if (held->contradicts_layout)
		processes_correct(intake->processes, task->pid);
	handed_walk_submit(intake->unwinder, &intake->script_reader, sample);
}

static bool awaits_lines(const struct intake *intake, const struct raw_sample *sample)
{
	return sample->header->language == LANGUAGE_JAVASCRIPT &&
	       intake->script_reader.sources.readings;
}

static void advance_sample(struct job *turn)
{
	struct held_sample *held = container_of(turn, struct held_sample, turn);
	struct intake *intake = held->intake;
	enum awaited awaited = held_sample_discover(held, intake->catalog);

	if (!held->has_waited && awaits_lines(intake, &held->raw))
		awaited |= AWAITS_INSPECTOR;
	if (awaited && held->turns < MAX_TURNS &&
	    (held->has_waited || intake->held_bytes <= intake->budget)) {
		held->turns++;
		held->has_waited = true;
		jobs_submit(awaited == AWAITS_DESCRIPTION ? unwinder_jobs(intake->unwinder)
							  : intake->inspector->jobs,
			    turn);
		return;
	}
	if (held->raw.handover)
		take_over(intake, held);
	else
		take_walked(intake, held->tally, &held->raw, held->when, held->result);
	held->tally->unfinished--;
	intake->held_samples--;
	intake->held_bytes -= held->size;
	held_sample_destroy(held);
}

static void count_stack_bytes(struct intake *intake, struct held_sample *held)
{
	held->size += held->stack.bytes.cap;
	intake->held_bytes += held->stack.bytes.cap;
}

static void read_stacks(struct job *job)
{
	struct census_batch *batch = container_of(job, struct census_batch, job);

	inspect_memory(batch->intake->inspector, batch->reads, batch->len);
}

static void take_stacks(struct job *job)
{
	AUTO_FREE struct census_batch *batch = container_of(job, struct census_batch, job);

	batch->intake->unread_stacks -= batch->len;
	for (u32 i = 0; i < batch->len; i++) {
		struct held_sample *held = batch->samples[i];

		vec_push(&held->stack.extents, { batch->reads[i].address, held->stack.bytes.len });
		if (batch->reads[i].error_number == ETIMEDOUT)
			held->if_unreadable = WALK_STALLED;
		count_stack_bytes(batch->intake, held);
		held->has_waited = true;
		advance_sample(&held->turn);
	}
}

void intake_read_stacks(struct intake *intake)
{
	if (intake->census)
		jobs_submit(intake->inspector->jobs, &intake->census->job);
	intake->census = NULL;
}

static void add_to_census(struct intake *intake, struct held_sample *held)
{
	const struct handover *handover = held->raw.handover;
	struct census_batch *batch = intake->census ?: must_calloc(1, sizeof(*batch));

	batch->job = (struct job){ read_stacks, take_stacks };
	batch->intake = intake;
	batch->samples[batch->len] = held;
	batch->reads[batch->len++] = (struct memory_read){
		held->site.owner.thread,
		(register_value(&handover->start, REGISTER_SP) - RED_ZONE) & ~7ULL,
		MIN(handover->stack_size, LARGEST_STACK_COPY),
		&held->stack.bytes,
	};
	intake->census = batch;
	intake->unread_stacks++;
	if (batch->len == INSPECTOR_BATCH)
		intake_read_stacks(intake);
}

bool intake_is_crowded(const struct intake *intake)
{
	return intake->held_bytes + unwinder_waiting_bytes(intake->unwinder) > intake->budget / 2;
}

static struct held_sample *hold(struct intake *intake, struct tally *tally,
				const struct raw_sample *sample, u64 taken_ns)
{
	const struct sample_record *header = sample->header;
	struct thread_id thread = { header->task.pid, header->task.tid };
	bool is_bystander =
		(header->flags & SAMPLE_OF_WAKER) && !processes_find(intake->processes, thread.pid);
	struct layout layout = layout_copy(processes_layout(intake->processes, thread));
	struct held_sample *held = held_sample_create(
		sample, (struct sample_site){ NULL, processes_owner(intake->processes, thread),
					      layout, taken_ns });
	struct process *process = processes_find(intake->processes, thread.pid);

	process->is_bystander |= is_bystander;
	process->image = header->task.image;
	held->turn = (struct job){ job_nothing, advance_sample };
	held->intake = intake;
	held->tally = tally;
	tally->unfinished++;
	intake->held_samples++;
	intake->held_bytes += held->size;
	if (header->flags & SAMPLE_BEGINS_WAIT)
		tally_describe_wait(tally, header->wait, (struct placement){ 0 });
	return held;
}

static bool has_only_known_code(const struct catalog *catalog, const struct raw_sample *sample)
{
	for (u32 i = 0; i < sample->header->ranges; i++)
		if (!is_discovered(catalog, sample->ranges[i].code))
			return false;
	return !has_runtime_frames(sample) || is_discovered(catalog, sample->header->task.image);
}

void intake_sample(struct intake *intake, struct tally *tally, const struct raw_sample *sample,
		   u64 taken_ns, struct placement *result)
{
	const struct sample_record *header = sample->header;
	const struct count_key *key = &header->key;
	struct period when = { intake->processes->now_ns, intake->processes->now_ns };
	struct held_sample *held;

	if (!tally_knows(tally, ID_TASK, key->task))
		tally_learn_task(tally, key->task, &header->task,
				 cgroups_path(intake->cgroups, header->task.cgroup));
	if (key->kernel_callers && !tally_knows(tally, ID_KERNEL_CALLERS, key->kernel_callers))
		tally_learn_kernel_callers(tally, key->kernel_callers, sample->kernel_frames,
					   header->kernel_frames);
	if (!sample->handover && has_only_known_code(intake->catalog, sample) &&
	    !awaits_lines(intake, sample)) {
		take_walked(intake, tally, sample, when, result);
		return;
	}

	held = hold(intake, tally, sample, taken_ns);
	held->result = result;
	held->when = when;
	if (sample->handover && (header->flags & SAMPLE_OF_CENSUS)) {
		add_to_census(intake, held);
		return;
	}
	if (sample->handover) {
		struct stack_copy *arrived = arriving_copy(intake, sample->handover->copy);

		held->stack = *arrived;
		*arrived = (struct stack_copy){ 0 };
		count_stack_bytes(intake, held);
		intake->handed_over += !(header->flags & SAMPLE_OF_WAKER);
	}
	advance_sample(&held->turn);
}

/* False if it must wait. */
static bool try_count(struct held_count *count)
{
	const struct count_key *key = &count->record.key;

	/* The id of a wait is known from when its sample is held. */
	if (count->intake->held_samples && !key->is_wait && count->turns++ < MAX_TURNS &&
	    tally_place(count->tally, key).status == PLACEMENT_FAILED)
		return false;
	if (!count->record.is_echo)
		tally_count(count->tally, key, count->record.count, count->when);
	if (count->result)
		*count->result = tally_place(count->tally, key);
	return true;
}

static void advance_count(struct job *turn)
{
	struct held_count *count = container_of(turn, struct held_count, turn);

	if (!try_count(count)) {
		jobs_submit(count->intake->inspector->jobs, turn);
		return;
	}
	count->tally->unfinished--;
	count->intake->held_counts--;
	free(count);
}

void intake_count(struct intake *intake, struct tally *tally, const struct count_record *record,
		  struct period when, struct placement *result)
{
	struct held_count count = {
		{ job_nothing, advance_count }, intake, tally, result, 0, *record, when
	};

	if (try_count(&count))
		return;
	tally->unfinished++;
	intake->held_counts++;
	jobs_submit(intake->inspector->jobs, must_memdup(&count, sizeof(count)));
}
