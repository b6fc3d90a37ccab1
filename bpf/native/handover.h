/* When the kernel cannot finish a walk, it sends the stack itself, a piece at a time. */
#pragma once

#include "abi.h"
#include "native/user_stack.h"

#define SMALLEST_GOROUTINE_STACK 2048
/* The outer end of a stack gets this fraction of what its inner end may take. */
#define OUTER_SHARE 2
/* How much generated code to send from either side of where a walk has failed. */
#define CODE_REACH 4096

/* Sends from header.address to the next multiple of STACK_PIECE_SIZE, or the end of the budget. */
static long send_piece(__u32 index, struct sender *sender)
{
	struct workspace *workspace = sender->workspace;
	struct stack_piece_record *header = &workspace->walker.piece.header;
	__u64 size = STACK_PIECE_SIZE - (header->address & (STACK_PIECE_SIZE - 1));

	if (size > workspace->copy_budget)
		size = workspace->copy_budget;
	opaque(size);
	if (!size || size > STACK_PIECE_SIZE)
		return 1;
	header->size = size;
	/* A page that a large frame has never touched is not there, and holds nothing of use. */
	if (!bpf_probe_read_user(workspace->walker.piece.words, size, (void *)header->address) &&
	    !send(sender->ctx, header, sizeof(*header) + size, false))
		return 1;
	header->address += size;
	workspace->copy_budget -= size;
	return 0;
}

/* Of the stack at @sp, if it is not known to be @top. A thread's own data lie just above it. */
static __always_inline __u64 top_of_stack(struct workspace *workspace, __u64 sp, __u64 top)
{
	__u64 own_data = workspace->handover.thread_pointer;

	if (top)
		return top;
	top = find_mapping_end(workspace->walker.mm, sp, &workspace->walker.search);
	return own_data > sp && own_data < top ? own_data : top;
}

static __always_inline __u32 stack_copy_size(__u64 sp, __u64 top)
{
	__u64 size = top - (sp - RED_ZONE);

	return size < settings.stack_copy_limit ? size : settings.stack_copy_limit;
}

static __noinline void send_memory(void *ctx, struct workspace *workspace, __u64 address,
				   __u32 size)
{
	struct sender sender = { ctx, workspace };

	workspace->copy_budget = size;
	workspace->walker.piece.header = (struct stack_piece_record){
		.type = RECORD_STACK_PIECE,
		.copy = workspace->handover.copy,
		.address = address & ~7ULL,
	};
	bpf_loop(size / STACK_PIECE_SIZE + 2, send_piece, &sender, 0);
}

/* A stack that is too large mostly has one huge frame, and all else fits at its two ends. */
static __always_inline void send_stack(void *ctx, struct workspace *workspace, __u64 sp, __u64 top)
{
	__u64 outer, sent;

	top = top_of_stack(workspace, sp, top);
	sent = sp - RED_ZONE + stack_copy_size(sp & ~7ULL, top);
	send_memory(ctx, workspace, sp - RED_ZONE, sent - (sp - RED_ZONE));
	outer = top - settings.stack_copy_limit / OUTER_SHARE;
	if (outer < sent)
		outer = sent;
	if (outer + 8 < top)
		send_memory(ctx, workspace, outer, top - outer);
}

/* Looks @index words below the top of a signal stack for a ucontext whose uc_stack names it. */
__noinline __u64 saved_sp_at(struct walker *walker, __u64 index, __u64 base, __u64 size)
{
	__u64 address = ((base + size) & ~7ULL) - 8 * (index + 1), word;

	if (!walker || !walker_read(walker, address, &word) || word != base ||
	    !walker_read(walker, address + 16, &word) || word != size ||
	    !walker_read(walker, address - UCONTEXT_STACK + UCONTEXT_SP, &word))
		return 0;
	return word;
}

struct signal_stack {
	struct walker *walker;
	__u64 base, size;
	__u64 interrupted_sp;
};

static long find_interrupted_sp(__u32 index, struct signal_stack *stack)
{
	stack->interrupted_sp = saved_sp_at(stack->walker, index, stack->base, stack->size);
	return stack->interrupted_sp ? 1 : 0;
}

/*
 * The top of the goroutine's stack that @sp is in, or 0. Go keeps stacks in its heap, so the end of
 * the mapping is far off. A goroutine begins with their bounds, and their size is a power of two.
 */
static __always_inline __u64 top_of_goroutine(__u64 goroutine, __u64 sp)
{
	struct {
		__u64 bottom, top;
	} stack;
	__u64 size;

	if (bpf_probe_read_user(&stack, sizeof(stack), (void *)goroutine))
		return 0;
	size = stack.top - stack.bottom;
	if (size < SMALLEST_GOROUTINE_STACK || size & (size - 1) || sp - stack.bottom >= size)
		return 0;
	return (stack.bottom | stack.top) % SMALLEST_GOROUTINE_STACK ? 0 : stack.top;
}

static __noinline void send_user_stack(void *ctx, struct workspace *workspace,
				       struct task_struct *task)
{
	struct signal_stack signal = { &workspace->walker, task->sas_ss_sp, task->sas_ss_size, 0 };
	const struct registers *start = &workspace->handover.start;
	__u64 sp = register_value(start, REGISTER_SP), top = task->mm->start_stack;

	/* A handler on a stack of its own has its callers on the stack that it interrupted. */
	if (sp - signal.base < signal.size) {
		bpf_loop(SIGNAL_FRAME_REACH / 8, find_interrupted_sp, &signal, 0);
		send_stack(ctx, workspace, sp, signal.base + signal.size);
		sp = signal.interrupted_sp;
		if (!sp)
			return;
	}
	if (top - sp >= MAIN_STACK_REACH)
		top = top_of_goroutine(register_value(start, REGISTER_GOROUTINE), sp);
	send_stack(ctx, workspace, sp, top);
}

/* Has userspace go on from where the walker has stopped. */
static __always_inline void hand_over(void *ctx, struct workspace *workspace,
				      struct task_struct *task)
{
	struct handover *handover = &workspace->handover;

	handover->stop = workspace->walker.state;
	walk_prepare_retry(&handover->stop, workspace->walker.end);
	handover->leaf_code = read_instruction(&handover->start);
	handover->has_code = workspace->walker.end == WALK_NEEDS_RECOVERY;
	handover->skipping_depth =
		workspace->walker.has_skipped ? workspace->walker.unruled_depth : 0;
	send_user_stack(ctx, workspace, task);
	if (handover->has_code)
		send_memory(ctx, workspace, workspace->walker.unruled_ip - CODE_REACH,
			    2 * CODE_REACH);
	workspace->sample.flags |= SAMPLE_HANDED_OVER;
	workspace->urgent = true;
}

/* We can read no stack but the current task's. That of any other, userspace reads for itself. */
static __always_inline void hand_over_unread(struct workspace *workspace)
{
	struct handover *handover = &workspace->handover;
	struct walker *walker = &workspace->walker;
	__u64 sp = register_value(&handover->start, REGISTER_SP);

	handover->stop = walker->state;
	handover->leaf_code = handover->has_code = 0;
	handover->stack_size =
		stack_copy_size(sp, top_of_stack(workspace, sp, walker->state.main_stack));
	workspace->sample.flags |= SAMPLE_HANDED_OVER;
}
