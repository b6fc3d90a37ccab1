/* When the kernel cannot finish a walk, it sends the stack itself, a page at a time. */
#pragma once

#include "user_stack.h"

/* The kernel puts the vector registers above a signal frame: up to 11 KiB of them, with AMX. */
#define SIGNAL_FRAME_REACH (16 * 1024UL)

struct stack_copy {
	void *ctx;
	struct walker *walker;
};

/* Sends from header.address to the end of its page, or of the budget. */
static long send_piece(__u32 index, struct stack_copy *copy)
{
	struct walker *walker = copy->walker;
	struct stack_piece_record *header = &walker->piece.header;
	__u64 size = STACK_PIECE_SIZE - (header->address & (STACK_PIECE_SIZE - 1));

	if (size > walker->copy_budget)
		size = walker->copy_budget;
	opaque(size);
	if (!size || size > STACK_PIECE_SIZE)
		return 1;
	header->size = size;
	/* A page that a large frame has never touched is not there, and holds nothing of use. */
	if (!bpf_probe_read_user(walker->piece.words, size, (void *)header->address) &&
	    !send(copy->ctx, header, sizeof(*header) + size, false))
		return 1;
	header->address += size;
	walker->copy_budget -= size;
	return 0;
}

/* How much to copy of a stack that ends at @top, or with its mapping if @top is 0. */
static __always_inline __u32 stack_copy_size(struct walker *walker, __u64 sp, __u64 top)
{
	__u64 size = (top ?: find_mapping_end(walker->mm, sp, &walker->node)) - (sp - RED_ZONE);

	return size < settings.stack_copy_limit ? size : settings.stack_copy_limit;
}

static __noinline void send_stack(void *ctx, struct walker *walker, __u64 sp, __u64 top)
{
	struct stack_copy copy = { ctx, walker };
	__u64 bottom = (sp - RED_ZONE) & ~7ULL;

	walker->copy_budget = stack_copy_size(walker, sp & ~7ULL, top);
	walker->piece.header = (struct stack_piece_record){
		.type = RECORD_STACK_PIECE,
		.copy = walker->handover.copy,
		.address = bottom,
	};
	bpf_loop(settings.stack_copy_limit / STACK_PIECE_SIZE + 1, send_piece, &copy, 0);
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

static __noinline void send_user_stack(void *ctx, struct walker *walker, struct task_struct *task)
{
	struct signal_stack signal = { walker, task->sas_ss_sp, task->sas_ss_size, 0 };
	__u64 sp = walker->handover.start.regs[X86_SP], main_stack = task->mm->start_stack;

	walker->handover.leaf_code = walker_leaf_code(walker);
	/* A handler on a stack of its own has its callers on the stack that it interrupted. */
	if (sp - signal.base < signal.size) {
		bpf_loop(SIGNAL_FRAME_REACH / 8, find_interrupted_sp, &signal, 0);
		send_stack(ctx, walker, sp, signal.base + signal.size);
		sp = signal.interrupted_sp;
		if (!sp)
			return;
	}
	send_stack(ctx, walker, sp, main_stack - sp < MAIN_STACK_REACH ? main_stack : 0);
}
