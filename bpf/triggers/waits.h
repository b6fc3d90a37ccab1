/*
 * Time off the CPU.
 *
 * A thread's stack can be read only as it leaves the CPU, and the time is known only when it comes
 * back. So a wait is described at its beginning, under an id, and charged to that id at its end.
 * Waits with equal stacks share an id, which is described once in an epoch.
 *
 * Threads that are waiting when an epoch begins are met by a census in two rounds. The first
 * describes each of them, and userspace reads its stack. The second charges its time so far to the
 * epoch before, and has it wait on under the new id. It passes over a thread that has run since the
 * epoch began, so a stack that changed while it was being read is never charged.
 *
 * Now and then a thread comes back unseen, as a kernel may not run us for every switch. That wait
 * is charged when the thread next leaves, or by the census, less the time that it has run since.
 */
#pragma once

#include "sample.h"
#include "tasks/open_waits.h"
#include "tasks/tasks.h"

/* The low bits of a stamp, so that one exchange decides who charges a wait, and to what. */
#define STAMP_ODD_EPOCH 1ULL
#define STAMP_OF_CENSUS 2ULL
#define STAMP_PREEMPTED 4ULL
#define STAMP_FLAGS	7ULL

/* A thread can be woken while it is still on its way off the CPU, and so before its stamp. */
#define EARLIEST_WAKE_UP_NS 1000000

static __always_inline __u64 make_stamp(__u64 time_ns, __u32 epoch)
{
	return (time_ns & ~STAMP_FLAGS) | (epoch & STAMP_ODD_EPOCH);
}

/* No wait outlasts the census of the next epoch. */
static __always_inline __u32 epoch_of_stamp(__u64 stamp, __u32 present)
{
	return present - ((stamp ^ present) & STAMP_ODD_EPOCH);
}

static __always_inline __u64 census_id(struct task_struct *task)
{
	return finish_id(mix(task->start_time, task->pid));
}

static __always_inline __u64 time_run_since(struct task_struct *task, const struct wait *wait)
{
	return task->se.sum_exec_runtime - wait->runtime;
}

/* A wait that one program has taken over to charge. */
struct ended_wait {
	__u64 stamp;
	__u64 from, to; /* the part that counts */
};

static __always_inline struct ended_wait end_of(struct task_struct *task, const struct wait *wait,
						__u64 stamp, __u64 until)
{
	__u64 from = stamp, to = until - time_run_since(task, wait);
	__u64 start = timeline.start_ns, end = timeline.end_ns;

	from = from > start ? from : start;
	to = to < end ? to : end;
	return (struct ended_wait){ stamp, from,
				    to > from && to - from >= settings.min_wait_ns ? to : from };
}

static __always_inline void add_wake_up(struct count_record *record, const struct wait *wait,
					const struct ended_wait *ended)
{
	__u64 woken = wait->woken_ns;

	if ((ended->stamp & STAMP_PREEMPTED) || woken + EARLIEST_WAKE_UP_NS < ended->stamp)
		return;
	woken = woken > ended->from ? woken : ended->from;
	record->count.for_cpu = ended->to > woken ? ended->to - woken : 0;
	if (settings.wakers) {
		record->key.waker = wait->wake_up.waker;
		record->key.holder = wait->wake_up.holder;
	}
}

static __noinline void charge_wait(void *ctx, struct lease *lease, __u64 id,
				   const struct wait *woken, const struct ended_wait *ended)
{
	__u32 epoch = epoch_of_stamp(ended->stamp, lease->phase.epoch);
	struct count_record *record = begin_count(lease->workspace, epoch);
	__u64 length = ended->to - ended->from;

	record->key.wait = id;
	record->key.metric = settings.wait_metric;
	record->key.is_wait = true;
	record->key.is_untimed = !length;
	record->count.samples = !(ended->stamp & STAMP_OF_CENSUS);
	record->count.weight = record->count.longest = length;
	record->count.longest_start = time_in_epoch(ended->from, epoch);
	if (length) {
		record->key.step = step_of(ended->from, epoch);
		record->key.outlasts_step = step_of(ended->to, epoch) != record->key.step;
	}
	if (length && woken)
		add_wake_up(record, woken, ended);
	if (id)
		add_count(ctx, lease, record);
	else
		lose_weight(epoch, settings.wait_metric, length);
}

static __always_inline __u64 id_to_charge(struct task_struct *task, const struct wait *wait,
					  __u64 stamp)
{
	return stamp & STAMP_OF_CENSUS ? census_id(task) : wait->id;
}

/* Returns the id under which userspace knows the wait or the waker in the workspace, or 0. */
static __always_inline __u64 describe_wait(void *ctx, struct lease *lease, __u64 now)
{
	struct sample_record *sample = &lease->workspace->sample;
	bool handed_over = sample->flags & SAMPLE_HANDED_OVER;
	__u64 id = id_of_words(&sample->key, sizeof(sample->key));

	/* The key of an unfinished walk may be that of other stacks too. */
	if (handed_over)
		id = finish_id(mix(id, now));
	else if (was_seen(id, lease->phase.word, false))
		return id;
	sample->flags |= SAMPLE_BEGINS_WAIT;
	sample->wait = id;
	if (!send_sample(ctx, lease))
		return 0;
	if (!handed_over)
		was_seen(id, lease->phase.word, true);
	return id;
}

static __always_inline void note_what_is_awaited(struct wake_up *wake_up,
						 const struct workspace *workspace)
{
	__u64 argument = register_value(&workspace->handover.start, REGISTER_ARGUMENT);

	wake_up->object = argument >> settings.page_shift ? argument : 0;
	wake_up->place = workspace->sample.key.script ? workspace->script_leaf : 0;
}

/* @wait is the entry of @task, or NULL if it has none yet. */
static __always_inline void begin_wait(void *ctx, struct task_struct *task, struct wait *wait,
				       enum thread_state state)
{
	struct task_identity identity;
	struct lease lease;

	if (!is_wanted_cpu(bpf_get_smp_processor_id()) || !identify_target(task, &identity) ||
	    !take_workspace_for(&lease, settings.wait_metric, 0))
		return;
	wait = lease.phase.stage == STAGE_OFF ? NULL : wait ?: add_wait(task);
	if (wait) {
		__u64 now = bpf_ktime_get_ns();

		begin_sample(&lease, &identity, settings.wait_metric);
		lease.workspace->sample.key.state = state;
		add_stacks(ctx, &lease, true, WALKER_OF_WAITS);
		wait->id = describe_wait(ctx, &lease, now);
		lease.status->dropped += !wait->id;
		wait->runtime = task->se.sum_exec_runtime;
		if (settings.wakers && settings.user_stacks && state == THREAD_SLEEPING)
			note_what_is_awaited(&wait->wake_up, lease.workspace);
		wait->stamp = make_stamp(now, lease.phase.epoch) |
			      (state == THREAD_PREEMPTED ? STAMP_PREEMPTED : 0);
	}
	release_workspace(&lease);
}

/* Were it inline, the verifier would follow the rest of a switch once for each way through it. */
static __noinline void end_open_wait(void *ctx, struct task_struct *task, struct wait *wait)
{
	__u64 now = bpf_ktime_get_ns();
	struct ended_wait ended = end_of(task, wait, wait->stamp, now);
	struct lease lease;

	if (!take_workspace_for(&lease, settings.wait_metric, ended.to - ended.from)) {
		wait->stamp = 0;
		return;
	}
	ended = end_of(task, wait, __sync_lock_test_and_set(&wait->stamp, 0), now);
	if (ended.stamp)
		charge_wait(ctx, &lease, id_to_charge(task, wait, ended.stamp), wait, &ended);
	release_workspace(&lease);
}

static __always_inline void end_wait(void *ctx, struct task_struct *task, struct wait *wait)
{
	if (wait && wait->stamp) {
		end_open_wait(ctx, task, wait);
		wait->woken_ns = 0;
	}
}

SEC("?tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int prev_state)
{
	struct wait *wait;

	if (next->pid)
		end_wait(ctx, next, find_wait(next));
	if (!prev->pid)
		return 0;
	wait = find_wait(prev);
	end_wait(ctx, prev, wait);
	if (prev_state & TASK_DEAD)
		forget_wait(prev);
	else
		begin_wait(ctx, prev, wait,
			   preempt || prev_state == TASK_RUNNING ? THREAD_PREEMPTED
								 : THREAD_SLEEPING);
	return 0;
}

/* Whether @task has been off the CPU since before the present epoch. */
static __always_inline bool waits_from_before(struct task_struct *task, __u64 stamp)
{
	if (stamp ? epoch_of_stamp(stamp, phase.epoch) == phase.epoch
		  : task->start_time > timeline.epoch_ns)
		return false;
	return !BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

/* Whether @task runs, though a wait from before the present epoch is still open. */
static __always_inline bool came_back_unseen(struct task_struct *task, const struct wait *wait,
					     __u64 stamp)
{
	return stamp && epoch_of_stamp(stamp, phase.epoch) != phase.epoch &&
	       time_run_since(task, wait) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __always_inline bool is_for_census(struct task_struct *task, struct task_identity *identity)
{
	return phase.stage != STAGE_OFF && !(task->flags & PF_EXITING) &&
	       is_wanted_cpu(task->thread_info.cpu) && identify_target(task, identity);
}

/* Userspace reads a few of these bytes at a time, and empties the buffers in between. */
static __always_inline void count_census_record(struct bpf_iter__task *ctx)
{
	bpf_seq_write(ctx->meta->seq, &(char){ 0 }, 1);
}

SEC("?iter/task")
int describe_waiting(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct task_identity identity;
	struct lease lease;
	struct workspace *workspace;
	struct wait *wait;

	if (!task || !is_for_census(task, &identity))
		return 0;
	wait = find_wait(task);
	if (!waits_from_before(task, wait ? wait->stamp : 0) || !take_workspace(&lease))
		return 0;
	workspace = lease.workspace;
	begin_sample(&lease, &identity, settings.wait_metric);
	workspace->sample.flags = SAMPLE_BEGINS_WAIT | SAMPLE_OF_CENSUS;
	workspace->sample.wait = census_id(task);
	workspace->sample.key.state =
		task->__state == TASK_RUNNING ? THREAD_PREEMPTED : THREAD_SLEEPING;
	if (settings.kernel_stacks)
		add_kernel_stack(workspace, bpf_get_task_stack(task, workspace->tail,
							       8 * MAX_KERNEL_FRAMES, 0));
	if (find_start_of_walk(workspace, task))
		hand_over_unread(workspace);
	send_sample(ctx, &lease);
	release_workspace(&lease);
	count_census_record(ctx);
	return 0;
}

SEC("?iter/task")
int settle_waiting(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct task_identity identity;
	struct ended_wait ended;
	struct lease lease;
	struct wait *wait;
	__u64 stamp = 0, before, id;

	if (!task)
		return 0;
	if (is_for_census(task, &identity))
		stamp = make_stamp(timeline.epoch_ns, phase.epoch) | STAMP_OF_CENSUS;
	wait = find_wait(task);
	if (!wait && stamp && waits_from_before(task, 0))
		wait = add_wait(task);
	if (!wait)
		return 0;
	before = wait->stamp;
	id = id_to_charge(task, wait, before);
	ended = end_of(task, wait, before, timeline.epoch_ns);
	if (came_back_unseen(task, wait, before))
		stamp = 0;
	else if (!waits_from_before(task, before))
		return 0;
	if ((!before && !stamp) || !take_workspace(&lease))
		return 0;
	if (!before)
		wait->runtime = task->se.sum_exec_runtime;
	/* What a thread that still sleeps has of a wake-up is from one that came too early. */
	if (__sync_val_compare_and_swap(&wait->stamp, before, stamp) == before && before)
		charge_wait(ctx, &lease, id, task->__state == TASK_RUNNING ? wait : NULL, &ended);
	release_workspace(&lease);
	count_census_record(ctx);
	return 0;
}
