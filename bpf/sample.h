/* Fills a workspace with a sample: who, and its stacks. */
#pragma once

#include "counts.h"
#include "native/handover.h"
#include "runtime/late_walkers.h"
#include "runtime/two_stacks.h"

/* Takes a workspace, or counts the sample as lost. */
static __always_inline bool take_workspace_for(struct lease *lease, __u8 metric, __u64 weight)
{
	if (take_workspace(lease))
		return true;
	__sync_fetch_and_add(&losses.busy, 1);
	lose_weight(phase.epoch, metric, weight);
	return false;
}

/* Not inline, since it takes stack, which the walks need: Linux 6.1 gives 512 bytes in all. */
static __noinline void begin_sample(struct lease *lease, const struct task_identity *identity,
				    __u8 metric)
{
	struct sample_record *sample = &lease->workspace->sample;

	lease->workspace->urgent = lease->workspace->has_generated_frames = false;
	/* A compound literal would go by way of the stack, two bytes at a time. */
	__builtin_memset(sample, 0, offsetof(struct sample_record, task));
	sample->type = RECORD_SAMPLE;
	sample->epoch = lease->phase.epoch;
	sample->key.task = id_of_words(identity, sizeof(*identity));
	sample->key.walk_end = WALK_WHOLE;
	sample->key.metric = metric;
	sample->task = *identity;
}

/* Takes in the @size bytes of kernel addresses that a helper has put in the tail. */
__noinline int add_kernel_stack(struct workspace *workspace, long size)
{
	__u64 hash = first_hash();

	if (!workspace || size <= 0)
		return 0;
	workspace->sample.kernel_frames = size / 8;
	for (__u32 i = 1; i < MAX_KERNEL_FRAMES && i < workspace->sample.kernel_frames; i++)
		hash = mix(hash, workspace->tail[i]);
	workspace->sample.key.kernel_leaf = workspace->tail[0];
	workspace->sample.key.kernel_callers = finish_id(hash);
	return 0;
}

static __always_inline void add_kernel_frames(void *ctx, struct workspace *workspace)
{
	add_kernel_stack(workspace, bpf_get_stack(ctx, workspace->tail, 8 * MAX_KERNEL_FRAMES, 0));
}

/* See native/copies.h. The hand-over that follows wakes the reader. */
static __noinline void ask_about_copy(void *ctx, struct workspace *workspace)
{
	struct code_range *range = &workspace->walker.range;
	struct copy_question_record record;

	range->offset = 0;
	record = (struct copy_question_record){
		.type = RECORD_COPY_QUESTION,
		.inode = range->inode,
		.pid = workspace->sample.task.pid,
		.tid = workspace->sample.task.tid,
		.id = range->code,
		.start = range->start,
		.end = range->end,
	};
	send(ctx, &record, sizeof(record), false);
}

/* Of the current task, once the start of the walk is found. False if it is handed over. */
static __always_inline bool add_user_frames(void *ctx, struct lease *lease,
					    enum script_walker walker)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct workspace *workspace = lease->workspace;

	begin_frames(workspace);
	walk_user_stack(lease, task);
	if (may_run_scripts(&workspace->walker) && meets_runtime(lease, task)) {
		run_script_walker(ctx, workspace, walker);
		if (workspace->sample.language)
			join_stacks(workspace);
		else
			leave_to_userspace(workspace);
	}
	end_frames(workspace, workspace->walker.end);
	if (workspace->walker.range.offset == UNANSWERED)
		ask_about_copy(ctx, workspace);
	if (workspace->walker.end < WALK_NEEDS_TABLE)
		return true;
	hand_over(ctx, workspace, task);
	return false;
}

static __always_inline void add_stacks(void *ctx, struct lease *lease, bool in_kernel,
				       enum script_walker walker)
{
	lease->status->taken++;
	if (settings.kernel_stacks && in_kernel)
		add_kernel_frames(ctx, lease->workspace);
	if (!find_start_of_walk(lease->workspace, bpf_get_current_task_btf()))
		return;
	lease->status->user_stacks++;
	if (add_user_frames(ctx, lease, walker))
		lease->status->walked++;
}

static __always_inline void take_sample(void *ctx, const struct task_identity *identity,
					__u8 metric, __u64 weight, bool in_kernel,
					enum script_walker walker)
{
	struct lease lease;

	if (!take_workspace_for(&lease, metric, weight))
		return;
	if (lease.phase.stage == STAGE_SAMPLING) {
		begin_sample(&lease, identity, metric);
		if (settings.step_ns)
			lease.workspace->sample.key.step =
				step_of(bpf_ktime_get_ns(), lease.phase.epoch);
		add_stacks(ctx, &lease, in_kernel, walker);
		count_sample(ctx, &lease, weight);
	}
	release_workspace(&lease);
}
