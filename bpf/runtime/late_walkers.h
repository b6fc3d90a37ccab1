/*
 * Verifying the walker of a language adds a quarter to the start of a run, and many runs meet no
 * script. So for ticks, waits and wakers each is a program of its own, which userspace may load
 * later. A tail call leads only to a program of the caller's type.
 */
#pragma once

#include "runtime/script_stack.h"

enum script_walker {
	WALKER_OF_TICKS,
	WALKER_OF_WAITS,
	WALKER_OF_WAKERS,
	WALKER_INLINE, /* for probes, whose programs may nest */
};

struct walkers_by_language {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, LANGUAGES);
	__type(key, __u32);
	__type(value, __u32);
} tick_walkers SEC(".maps"), wait_walkers SEC(".maps"), waker_walkers SEC(".maps");

/* For each kind of walker, the number of the workspace that it is to work in. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WALKER_INLINE);
	__type(key, __u32);
	__type(value, __u32);
} lent SEC(".maps");

static __always_inline int walk_in_lent(void *ctx, enum script_walker walker,
					enum language language)
{
	__u32 *number = bpf_map_lookup_elem(&lent, &(__u32){ walker });
	struct workspace *workspace = number ? bpf_map_lookup_elem(&workspaces, number) : NULL;

	if (workspace)
		walk_scripts_of(ctx, workspace, language);
	return 0;
}

#define DEFINE_WALKER(name, section, walker, language)      \
	SEC(section) int name(void *ctx)                    \
	{                                                   \
		return walk_in_lent(ctx, walker, language); \
	}

#define DEFINE_WALKERS(language, name)                                                   \
	DEFINE_WALKER(tick_in_##name, "?perf_event", WALKER_OF_TICKS, language)          \
	DEFINE_WALKER(wait_in_##name, "?tp_btf/sched_switch", WALKER_OF_WAITS, language) \
	DEFINE_WALKER(waker_in_##name, "?tp_btf/sched_waking", WALKER_OF_WAKERS, language)

FOR_EACH_LANGUAGE(DEFINE_WALKERS)

static __always_inline int call_walker(void *ctx, const struct workspace *workspace,
				       enum script_walker walker, void *walkers)
{
	__u32 *number = bpf_map_lookup_elem(&lent, &(__u32){ walker });

	if (!number)
		return 0;
	*number = workspace->handover.copy.workspace;
	return bpf_tail_call(ctx, walkers, workspace->script.runtime.language) != 0;
}

/* A tail call takes the place of one of these alone, so it comes back to our caller. */
static __noinline int call_tick_walker(void *ctx, const struct workspace *workspace)
{
	return call_walker(ctx, workspace, WALKER_OF_TICKS, &tick_walkers);
}

static __noinline int call_wait_walker(void *ctx, const struct workspace *workspace)
{
	return call_walker(ctx, workspace, WALKER_OF_WAITS, &wait_walkers);
}

static __noinline int call_waker_walker(void *ctx, const struct workspace *workspace)
{
	return call_walker(ctx, workspace, WALKER_OF_WAKERS, &waker_walkers);
}

/* It does nothing if that has not been loaded yet. */
static __always_inline void run_script_walker(void *ctx, struct workspace *workspace,
					      enum script_walker walker)
{
	if (walker == WALKER_OF_TICKS)
		call_tick_walker(ctx, workspace);
	else if (walker == WALKER_OF_WAITS)
		call_wait_walker(ctx, workspace);
	else if (walker == WALKER_OF_WAKERS)
		call_waker_walker(ctx, workspace);
	else
		walk_script_stack(ctx, workspace);
}
