/*
 * Verifying the walker of a language adds a quarter to the start of a run, and many runs meet no
 * script. So for the clock each is a program of its own, which userspace may load later.
 */
#pragma once

#include "runtime/script_stack.h"

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, LANGUAGES);
	__type(key, __u32);
	__type(value, __u32);
} tick_walkers SEC(".maps");

/* The number of the workspace that it is to work in. The programs of perf events never nest. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} lent SEC(".maps");

static __always_inline int walk_for_tick(void *ctx, enum language language)
{
	__u32 *number = bpf_map_lookup_elem(&lent, &(__u32){ 0 });
	struct workspace *workspace = number ? bpf_map_lookup_elem(&workspaces, number) : NULL;

	if (workspace)
		walk_scripts_of(ctx, workspace, language);
	return 0;
}

SEC("?perf_event")
int tick_in_python(struct bpf_perf_event_data *ctx)
{
	return walk_for_tick(ctx, LANGUAGE_PYTHON);
}

SEC("?perf_event")
int tick_in_java(struct bpf_perf_event_data *ctx)
{
	return walk_for_tick(ctx, LANGUAGE_JAVA);
}

SEC("?perf_event")
int tick_in_javascript(struct bpf_perf_event_data *ctx)
{
	return walk_for_tick(ctx, LANGUAGE_JAVASCRIPT);
}

/* A tail call takes the place of this function alone, so it comes back to our caller. */
static __noinline int call_tick_walker(void *ctx, const struct workspace *workspace)
{
	__u32 *number = bpf_map_lookup_elem(&lent, &(__u32){ 0 });

	if (!number)
		return 0;
	*number = workspace->handover.copy.workspace;
	return bpf_tail_call(ctx, &tick_walkers, workspace->script.runtime.language) != 0;
}
