/* Fills a workspace with a sample: who, and both stacks. */
#pragma once

#include "counts.h"
#include "handover.h"

/* Takes a workspace, or counts the sample as lost. */
static __always_inline bool take_workspace_for(struct workspace *workspace, __u8 metric,
					       __u64 weight)
{
	if (take_workspace(workspace))
		return true;
	__sync_fetch_and_add(&losses.busy, 1);
	lose_weight(phase.epoch, metric, weight);
	return false;
}

static __always_inline void begin_sample(struct workspace *workspace,
					 const struct task_identity *identity, __u8 metric)
{
	workspace->walker->urgent = false;
	workspace->walker->sample = (struct sample_record){
		.type = RECORD_SAMPLE,
		.epoch = workspace->phase.epoch,
		.key.task = id_of_words(identity, sizeof(*identity)),
		.key.walk_end = WALK_WHOLE,
		.key.metric = metric,
		.task = *identity,
	};
}

/* Takes in the @size bytes of kernel addresses that a helper has put in the tail. */
__noinline int add_kernel_stack(struct walker *walker, long size)
{
	__u64 hash = first_hash();

	if (!walker || size <= 0)
		return 0;
	walker->sample.kernel_frames = size / 8;
	for (__u32 i = 1; i < MAX_KERNEL_FRAMES && i < walker->sample.kernel_frames; i++)
		hash = mix(hash, walker->tail[i]);
	walker->sample.key.kernel_leaf = walker->tail[0];
	walker->sample.key.kernel_callers = finish_id(hash);
	return 0;
}

/* Of the current task. */
static __always_inline void add_stacks(void *ctx, struct workspace *workspace, bool in_kernel)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct walker *walker = workspace->walker;

	workspace->status->taken++;
	if (settings.kernel_stacks && in_kernel)
		add_kernel_stack(walker,
				 bpf_get_stack(ctx, walker->tail, 8 * MAX_KERNEL_FRAMES, 0));
	if (!find_start_of_walk(walker, task))
		return;
	workspace->status->user_stacks++;
	walk_user_stack(workspace, task);
	if (walker->end < WALK_NEEDS_TABLE) {
		workspace->status->walked++;
		return;
	}
	send_user_stack(ctx, walker, task);
	walker->sample.flags |= SAMPLE_HANDED_OVER;
	walker->urgent = true;
}

static __always_inline void take_sample(void *ctx, const struct task_identity *identity,
					__u8 metric, __u64 weight, bool in_kernel)
{
	struct workspace workspace;

	if (!take_workspace_for(&workspace, metric, weight))
		return;
	if (workspace.phase.stage == STAGE_SAMPLING) {
		begin_sample(&workspace, identity, metric);
		add_stacks(ctx, &workspace, in_kernel);
		count_sample(ctx, &workspace, weight);
	}
	release_workspace(&workspace);
}
