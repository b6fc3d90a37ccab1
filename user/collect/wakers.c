#include "collect/wakers.h"

#include "model/kernel_frames.h"

static const char *leaf_name(const struct profile *profile, u32 stack)
{
	return profile_string(profile, profile_leaf_frame(profile, stack)->name);
}

u32 without_tracing(const struct profile *profile, u32 kernel_stack)
{
	while (kernel_stack && is_tracing_function(leaf_name(profile, kernel_stack)))
		kernel_stack = profile_stack(profile, kernel_stack)->callers;
	return kernel_stack;
}

/* The part of @stack from @root inwards. */
static u32 stack_from(struct profile *profile, u32 stack, u32 root)
{
	struct stack leaf = *profile_stack(profile, stack);

	return profile_add_stack(profile,
				 stack == root ? 0 : stack_from(profile, leaf.callers, root),
				 leaf.location);
}

/* Sets *@root to the outermost frame that is not the current task's doing, if there is one. */
static enum waker_kind kind_of(const struct profile *profile, u32 stack, u32 *root)
{
	enum waker_kind kind = WAKER_UNKNOWN;

	for (; stack; stack = profile_stack(profile, stack)->callers) {
		if (kind == WAKER_UNKNOWN && profile_leaf_frame(profile, stack)->symbol)
			kind = WAKER_TASK;
		if (is_interrupt_entry(leaf_name(profile, stack))) {
			*root = stack;
			return kind == WAKER_TIMER ? kind : WAKER_INTERRUPT;
		}
		if (runs_timers(leaf_name(profile, stack))) {
			*root = stack;
			kind = WAKER_TIMER;
		}
	}
	return kind;
}

static bool is_exit_of_process(const struct profile *profile, u32 stack)
{
	while (stack && !ends_threads(leaf_name(profile, stack)))
		stack = profile_stack(profile, stack)->callers;
	return stack;
}

static struct waker settled(struct profile *profile, struct waker waker)
{
	u32 stack = without_tracing(profile, waker.kernel_stack), root = 0;
	enum waker_kind kind = kind_of(profile, stack, &root);

	waker.kernel_stack = stack;
	if (kind == WAKER_TASK)
		return waker;
	return (struct waker){ profile_intern(profile, waker_kind_name(kind)),
			       .kernel_stack = root ? stack_from(profile, stack, root) : 0,
			       .kind = kind };
}

u32 *settle_wakers(struct profile *profile, bool keeps_kernel_stacks)
{
	CLEANUP(table_deinit) struct table counted = profile->wakers;
	u32 *indexes = must_calloc(counted.len, sizeof(*indexes));

	profile->wakers = SET_OF(struct waker);
	profile_add_waker(profile, (struct waker){ 0 });
	for (u32 i = 1; i < counted.len; i++) {
		struct waker waker = settled(profile, *(struct waker *)table_at(&counted, i));

		/* What the thread waited for never came. */
		if (is_exit_of_process(profile, waker.kernel_stack))
			continue;
		/* A holder was added before those that it kept waiting. */
		waker.holder = indexes[waker.holder];
		if (profile_waker(profile, waker.holder)->kind != WAKER_TASK)
			waker.holder = 0;
		if (!keeps_kernel_stacks)
			waker.kernel_stack = 0;
		indexes[i] = profile_add_waker(profile, waker);
	}
	return indexes;
}
