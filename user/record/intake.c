#include "record/intake.h"

#include <sys/uio.h>

#include "base/clock.h"

/* Far more than any machine has; it bounds what a damaged record could make us allocate. */
#define MAX_WORKSPACES	   65536
#define LARGEST_STACK_COPY (4 * MIB)

struct arriving_stack {
	u32 serial;
	struct stack_copy copy;
};

struct unfinished_sample {
	struct deferred_walk walk;
	struct tally *tally;
	struct sample_record record;
	struct placement *result;
	VEC(struct code_address) kernel_result; /* the frames that the kernel had found */
};

void intake_deinit(struct intake *intake)
{
	vec_for_each(arriving, &intake->arriving)
		stack_copy_deinit(&arriving->copy);
	vec_deinit(&intake->arriving);
	vec_deinit(&intake->frames);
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

void intake_stack_piece(struct intake *intake, const struct event *event)
{
	const struct stack_piece_record *piece = event->piece.record;

	stack_copy_add(arriving_copy(intake, piece->copy), piece->address, event->piece.bytes,
		       piece->size);
}

/* Turns the sample's user addresses into intake->frames. @binaries gets one for each range. */
static void locate_frames(struct intake *intake, struct tally *tally,
			  const struct sample_event *sample, struct binary **binaries)
{
	const struct sample_record *record = sample->record;
	struct binary *jit = NULL;

	for (u32 i = 0; i < record->ranges; i++) {
		binaries[i] = catalog_file(intake->catalog, intake->processes, &record->task,
					   &sample->ranges[i]);
		tally_learn_code(tally, sample->ranges[i].code, binaries[i]);
	}
	intake->frames.len = 0;
	for (u32 frame = 0; frame < record->user_frames; frame++) {
		const struct code_range *range = sample->ranges, *end = range + record->ranges;
		u64 address = sample->user_frames[frame];

		while (range < end && (address < range->start || address >= range->end))
			range++;
		if (range < end) {
			vec_push(&intake->frames, { binaries[range - sample->ranges],
						    address - range->start + range->offset });
			continue;
		}
		if (!jit) {
			jit = catalog_jit(intake->catalog, intake->processes, &record->task);
			tally_learn_code(tally, record->task.image, jit);
		}
		vec_push(&intake->frames, { jit, address });
	}
}

static void add_range(struct replay *replay, struct replay_range range)
{
	range.binary->busy++;
	vec_push(&replay->ranges, range);
}

/* If @address may be a frame, pins its file now, while the process is most likely to live. */
static void consider(struct intake *intake, struct replay *replay, const struct process *process,
		     const struct task_identity *task, u64 address)
{
	const struct mapping *mapping = address_space_find(process->space, address);
	struct code_owner owner = { intake->processes, task->pid, task->tid };
	struct replay_range range;

	if (!mapping)
		return;
	vec_for_each(known, &replay->ranges)
		if (address >= known->start && address < known->end)
			return;
	range = (struct replay_range){ mapping->start, mapping->end, mapping->start };
	if (mapping->file) {
		range.offset = mapping->offset;
		range.binary = pin_mapping(&intake->catalog->binaries, &owner, mapping);
	} else {
		range.binary = catalog_jit(intake->catalog, intake->processes, task);
	}
	add_range(replay, range);
}

/* Every frame is in a register or on the stack, so the walk will need no address space later. */
static void gather_ranges(struct intake *intake, struct replay *replay,
			  const struct task_identity *task)
{
	struct process *process = processes_add(intake->processes, task->pid);
	const struct walk_state *start = &replay->handover.start;
	struct cursor stack = cursor_over(replay->stack.bytes.items, replay->stack.bytes.len);

	process_complete(process, task->tid);
	/* Where the kernel saw another file than we do, ours is not that address space. */
	vec_for_each(range, &replay->ranges) {
		const struct mapping *mapping = address_space_find(process->space, range->start);

		if (!mapping || !mapping->file ||
		    range->start - mapping->start + mapping->offset != range->offset) {
			process->complete = false;
			return;
		}
	}
	for (u32 i = 0; i < X86_REGISTERS; i++)
		consider(intake, replay, process, task, start->regs[i]);
	while (cursor_left(&stack))
		consider(intake, replay, process, task,
			 start->is_32bit ? cursor_u32(&stack) : cursor_u64(&stack));
}

static void deliver(struct tally *tally, const struct sample_record *record,
		    struct placement placement, struct placement *result)
{
	if (record->flags & SAMPLE_BEGINS_WAIT)
		tally_describe_wait(tally, record->wait, placement);
	else
		tally_add(tally, placement, (struct count){ 1, record->weight });
	if (result)
		*result = placement;
}

static struct placement place_finished(const struct unfinished_sample *sample)
{
	const struct replay *replay = &sample->walk.replay;

	/* The kernel gets further than we can if the stack is larger than its copy. */
	if (replay->frames.len < sample->kernel_result.len)
		return tally_place_walk(sample->tally, &sample->record.key,
					sample->kernel_result.items, sample->kernel_result.len,
					WALK_UNREADABLE);
	return tally_place_walk(sample->tally, &sample->record.key, replay->frames.items,
				replay->frames.len, replay->end);
}

static void count_finished(struct deferred_walk *walk)
{
	AUTO_FREE struct unfinished_sample *sample =
		container_of(walk, struct unfinished_sample, walk);
	struct replay *replay = &walk->replay;
	u64 now = monotonic_ns();

	/* The kernel does not know of the files beyond the frame at which it gave up. */
	vec_for_each(frame, &replay->frames)
		frame->binary->used_ns = now;
	deliver(sample->tally, &sample->record, place_finished(sample), sample->result);
	sample->tally->unfinished--;
	vec_for_each(range, &replay->ranges)
		range->binary->busy--;
	vec_for_each(frame, &sample->kernel_result)
		frame->binary->busy--;
	vec_deinit(&sample->kernel_result);
	replay_deinit(replay);
}

/* A program can read only the current task's stack, so we read that of a waiting thread. */
static void read_waiting_stack(struct stack_copy *copy, u32 tid, const struct handover *handover)
{
	u64 bottom = (handover->start.regs[X86_SP] - RED_ZONE) & ~7ULL;
	size_t size = MIN(handover->stack_size, LARGEST_STACK_COPY);
	AUTO_FREE void *bytes = must_reallocarray(NULL, size + 1, 1);
	ssize_t got = process_vm_readv((pid_t)tid, &(struct iovec){ bytes, size }, 1,
				       &(struct iovec){ (void *)bottom, size }, 1, 0);

	if (got > 0)
		stack_copy_add(copy, bottom, bytes, got);
}

static void take_over(struct intake *intake, struct tally *tally, const struct sample_event *event,
		      struct binary **binaries, struct placement *result)
{
	const struct sample_record *record = event->record;
	struct unfinished_sample *sample = must_calloc(1, sizeof(*sample));
	struct stack_copy *arrived = arriving_copy(intake, event->handover->copy);
	struct replay *replay = &sample->walk.replay;

	sample->walk.done = count_finished;
	sample->tally = tally;
	sample->record = *record;
	sample->result = result;
	vec_append(&sample->kernel_result, intake->frames.items, intake->frames.len);
	vec_for_each(frame, &sample->kernel_result)
		frame->binary->busy++;

	replay->handover = *event->handover;
	if (record->flags & SAMPLE_OF_CENSUS) {
		read_waiting_stack(&replay->stack, record->task.tid, event->handover);
	} else {
		replay->stack = *arrived;
		*arrived = (struct stack_copy){ 0 };
		intake->handed_over++;
	}
	for (u32 i = 0; i < record->ranges; i++)
		add_range(replay,
			  (struct replay_range){ event->ranges[i].start, event->ranges[i].end,
						 event->ranges[i].offset, binaries[i] });
	gather_ranges(intake, replay, &record->task);

	if (record->flags & SAMPLE_BEGINS_WAIT)
		tally_describe_wait(tally, record->wait, (struct placement){ 0 });
	tally->unfinished++;
	unwinder_submit(intake->catalog->unwinder, &sample->walk);
}

void intake_sample(struct intake *intake, struct tally *tally, const struct sample_event *sample,
		   struct placement *result)
{
	const struct sample_record *record = sample->record;
	const struct count_key *key = &record->key;
	struct binary *binaries[MAX_RANGES];

	if (!tally_knows(tally, ID_TASK, key->task))
		tally_learn_task(tally, key->task, &record->task,
				 cgroups_path(intake->cgroups, record->task.cgroup));
	if (key->kernel_callers && !tally_knows(tally, ID_KERNEL_CALLERS, key->kernel_callers))
		tally_learn_kernel_callers(tally, key->kernel_callers, sample->kernel_frames,
					   record->kernel_frames);
	locate_frames(intake, tally, sample, binaries);
	if (sample->handover) {
		take_over(intake, tally, sample, binaries, result);
		return;
	}
	if (key->user_callers && !tally_knows(tally, ID_USER_CALLERS, key->user_callers))
		tally_learn_user_callers(tally, key->user_callers, intake->frames.items,
					 intake->frames.len);
	deliver(tally, record, tally_place(tally, key), result);
}
