/* The interpreters that userspace has described, and how a native walk comes to know of one. */
#pragma once

#include "tasks/tasks.h"
#include "workspace.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u64); /* a code id; of a JVM, the image */
	__type(value, struct runtime_description);
} runtimes SEC(".maps");

static __always_inline void take_runtime(struct walker *walker, __u64 code, __u64 base,
					 const struct runtime_description *runtime)
{
	walker->runtime = (struct mapped_runtime){ code, base };
	walker->loop = runtime->loop;
	walker->language = runtime->language;
	walker->jit = runtime->jit;
}

/* For a range that the walk has just come to. The innermost runtime is the one read. */
static __always_inline void notice_runtime(struct walker *walker)
{
	const struct code_range *range = &walker->range;
	const struct runtime_description *runtime;

	if (!settings.script_stacks || walker->runtime.code)
		return;
	runtime = bpf_map_lookup_elem(&runtimes, &(__u64){ range->code });
	if (runtime && maps_loop(&runtime->loop, range->offset, range->end - range->start))
		take_runtime(walker, range->code, range->start - range->offset, runtime);
}

/* For generated code. If a JIT has made it, the walk must know that before it finds the caller. */
static __always_inline void recall_runtime(struct walker *walker)
{
	const struct runtime_description *runtime;
	struct process *process;

	if (!settings.script_stacks || walker->runtime.code)
		return;
	process = tracked_process(bpf_get_current_task_btf());
	runtime =
		process ? bpf_map_lookup_elem(&runtimes, &(__u64){ process->runtime.code }) : NULL;
	if (runtime && runtime->jit)
		take_runtime(walker, process->runtime.code, process->runtime.base, runtime);
}

static __always_inline bool is_in_loops_frame(const struct walker *walker)
{
	return settings.script_stacks && walker->jit == JIT_TAKES_LOOPS_FRAME &&
	       !walker->state.in_file && walker->range.is_shared;
}

static __always_inline __u32 *place_of(struct walker *walker, __u32 depth)
{
	__u64 index = depth % MAX_USER_FRAMES;

	opaque(index);
	return &walker->places[index];
}

/* Whether the code at @offset in the current range is that which runs scripts. */
static __always_inline bool runs_scripts(const struct walker *walker, __u64 offset)
{
	return settings.script_stacks && walker->range.code == walker->runtime.code &&
	       is_in_loop(&walker->loop, offset);
}

static __always_inline struct script_entry *entry_of(struct walker *walker)
{
	return &workspace_of(walker)->script.entry;
}

static __always_inline bool has_called_python(struct walker *walker)
{
	return settings.script_stacks && walker->language == LANGUAGE_PYTHON &&
	       walker->state.depth && (*place_of(walker, walker->state.depth - 1) & PLACE_IN_LOOP);
}

/* Keeps what the script walk will need of the current frame, whose code is at @offset. */
static __always_inline void note_place(struct walker *walker, __u64 offset)
{
	struct script_entry *entry = entry_of(walker);
	bool in_loop = runs_scripts(walker, offset);
	__u64 bottom = register_value(&walker->state.regs, REGISTER_SP);

	if (!settings.script_stacks)
		return;
	if (in_loop)
		note_base(entry, &walker->runtime.base, walker->range.start - walker->range.offset);
	if (!entry->is_found && (in_loop || !walker->state.in_file))
		note_way_in(entry, &walker->state, true);
	if (!knows_sp(&walker->state) && has_called_python(walker))
		bottom = above_callee(&walker->state);
	in_loop |= is_in_loops_frame(walker);
	*place_of(walker, walker->state.depth) = native_place(bottom, in_loop);
	walker->loops += in_loop;
}
