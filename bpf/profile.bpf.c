/*
 * The kernel half of the profiler.
 *
 *   tick -> filter -> walk the stacks -> all ids seen? -- yes -> count in a table
 *                           |                  '--------- no --> send the sample
 *                           '-- cannot finish -----------------> send the stack and the sample
 *
 * Userspace reads the buffers all the time, and now and then changes sides and empties the idle
 * count table. An id counts as seen only once a record with it is in a buffer, so userspace knows
 * every id in a table by the time it has read the buffers. It answers a sample in a file that it
 * has not met by opening the file and publishing its unwind table.
 */
#include "counts.h"
#include "handover.h"
#include "lifecycle.h"

/* The kernel keeps the helpers that read memory for programs under a compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

__noinline int hash_kernel_stack(struct walker *walker)
{
	__u64 hash = ~0ULL;

	if (!walker)
		return 0;
	for (__u32 i = 1; i < MAX_KERNEL_FRAMES && i < walker->sample.kernel_frames; i++)
		hash = mix(hash, walker->tail[i]);
	walker->sample.key.kernel_leaf = walker->tail[0];
	walker->sample.key.kernel_callers = finish_id(hash);
	return 0;
}

static __always_inline void walk_kernel_stack(void *ctx, struct walker *walker)
{
	long size = bpf_get_stack(ctx, walker->tail, 8 * MAX_KERNEL_FRAMES, 0);

	if (size <= 0)
		return;
	walker->sample.kernel_frames = size / 8;
	hash_kernel_stack(walker);
}

static __always_inline __u64 task_id(const struct task_identity *identity)
{
	const __u64 *words = (const __u64 *)identity;
	__u64 hash = 0;

	for (__u32 i = 0; i < sizeof(*identity) / 8; i++)
		hash = mix(hash, words[i]);
	return finish_id(hash);
}

static __always_inline void take_sample(void *ctx, struct workspace *workspace,
					const struct task_identity *identity, bool in_kernel)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct walker *walker = workspace->walker;

	workspace->status->taken++;
	walker->urgent = false;
	walker->sample = (struct sample_record){
		.type = RECORD_SAMPLE,
		.epoch = workspace->phase.epoch,
		.weight = 1,
		.key = { .task = task_id(identity), .walk_end = WALK_WHOLE },
		.task = *identity,
	};
	if (settings.kernel_stacks && in_kernel)
		walk_kernel_stack(ctx, walker);
	if (walk_user_stack(walker, task)) {
		workspace->status->user_stacks++;
		if (walker->end < WALK_NEEDS_TABLE) {
			workspace->status->walked++;
		} else {
			send_user_stack(ctx, walker, task);
			walker->sample.flags |= SAMPLE_HANDED_OVER;
			walker->urgent = true;
		}
	}
	count_sample(ctx, workspace);
}

SEC("perf_event")
int on_tick(struct bpf_perf_event_data *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_identity identity;
	struct workspace workspace;

	if (task->pid ? !identify_target(task, &identity)
		      : !identify_idle(task, on_interrupt_stack(task, &ctx->regs), &identity))
		return 0;
	if (!take_workspace(&workspace)) {
		__sync_fetch_and_add(&mishaps.busy, 1);
		__sync_fetch_and_add(&mishaps.busy_weight[phase.epoch & 1][0], 1);
		return 0;
	}
	if (workspace.phase.sampling)
		take_sample(ctx, &workspace, &identity, !in_user_mode(&ctx->regs));
	release_workspace(&workspace);
	return 0; /* anything else would make perf write a sample of its own */
}
