/*
 * The end of a sleep: when it came and, with --wakers, by whom.
 *
 * sched_waking runs in the waker's own context, before the sleeper can get a CPU. The waker's stack
 * is described under an id like that of a wait, which goes into the key when the wait is charged.
 *
 * That context may be an interrupt, and the current task a mere bystander. Userspace tells by the
 * names of the kernel's frames, so those are always taken.
 */
#pragma once

#include "triggers/waits.h"

#define LONG_SLEEP_NS 20000000

/* It need not be a target, so it enters no map. Outside our namespace it has only a name. */
static __noinline void begin_waker(struct lease *lease, struct task_struct *task)
{
	struct sample_record *sample = &lease->workspace->sample;
	struct task_identity identity = { .image = image_of(task->group_leader) };

	copy_comm(identity.comm, task->comm);
	begin_sample(lease, &identity, settings.wait_metric);
	/* These stay out of the id, or a pool would have a key for each pair of threads. */
	sample->task.pid = visible_pid(task);
	sample->task.tid = visible_tid(task);
	sample->flags = SAMPLE_OF_WAKER;
}

static __always_inline __u64 describe_waker(void *ctx, struct task_struct *task, __u64 now)
{
	struct lease lease;
	__u64 id;

	if (!take_workspace(&lease))
		return UNKNOWN_WAKER;
	begin_waker(&lease, task);
	add_kernel_frames(ctx, lease.workspace);
	if (lease.workspace->sample.task.tid && may_act_for_itself(task) &&
	    find_start_of_walk(lease.workspace, task))
		add_user_frames(ctx, &lease, WALKER_OF_WAKERS);
	id = describe_wait(ctx, &lease, now);
	release_workspace(&lease);
	return id ?: UNKNOWN_WAKER;
}

/*
 * Whether most of @wait was spent beside the sleep that @ahead ended. Java's locks keep the queue
 * themselves, and give each thread a futex of its own.
 */
static __always_inline bool was_ahead(const struct wake_up *ahead, const struct wait *wait,
				      __u64 now)
{
	const struct wake_up *own = &wait->wake_up;

	return ahead->head_ns >= wait->stamp / 2 + now / 2 && ahead->object &&
	       (ahead->object == own->object || (ahead->place && ahead->place == own->place));
}

/*
 * A lock is passed down its queue, so all but the first are woken by another that waited. The sleep
 * is then due to whoever kept both of them waiting.
 */
static __noinline void find_holder(struct wait *wait, struct task_struct *waker, bool is_sibling,
				   __u64 now)
{
	const struct wait *other =
		is_sibling && wait->stamp && wait->wake_up.object ? find_wait(waker) : NULL;
	const struct wake_up *ahead = NULL;

	/* The long sleep first: on its way out of that, it may have met its own waker's mutex. */
	if (other && was_ahead(&other->earlier, wait, now))
		ahead = &other->earlier;
	else if (other && was_ahead(&other->wake_up, wait, now))
		ahead = &other->wake_up;
	wait->wake_up.holder = ahead ? ahead->holder ?: ahead->waker : 0;
	wait->wake_up.head_ns = ahead ? ahead->head_ns : now;
}

static __noinline void keep_if_long(struct wait *wait, __u64 now)
{
	__u64 length = wait->stamp && wait->stamp < now ? now - wait->stamp : 0;

	if (!wait->wake_up.object || (length < LONG_SLEEP_NS && length < wait->earlier_length / 8 &&
				      now - wait->earlier.head_ns < wait->earlier_length))
		return;
	wait->earlier = wait->wake_up;
	wait->earlier_length = length;
}

SEC("?tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct task_struct *waker = bpf_get_current_task_btf();
	struct wait *wait = phase.stage == STAGE_OFF ? NULL : find_wait(task);
	__u64 now;

	if (!wait)
		return 0;
	now = bpf_ktime_get_ns();
	if (settings.wakers) {
		find_holder(wait, waker, waker->tgid == task->tgid, now);
		wait->wake_up.waker = describe_waker(ctx, waker, now);
		keep_if_long(wait, now);
	}
	wait->woken_ns = now;
	return 0;
}
