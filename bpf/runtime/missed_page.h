/*
 * The kernel takes a file's pages back at any time, and we cannot fault them in. Nor need the
 * process ever do so again: a JVM does not read the names of the methods that it runs. So userspace
 * is asked to read such a page, which maps it for the next sample.
 *
 * Not so for other memory. The address may be garbage, and a read there could allocate a page, or
 * call on the process's own handler of faults.
 */
#pragma once

#include "counts.h"
#include "native/mappings.h"

/* A page is asked for once in 2^30 ns, so this sample's wake-up does not lead to another. */
#define ASKING_PERIOD_SHIFT 30

/* Whether to ask for what the script walk has failed to read. If so, the record is ready. */
__noinline bool prepare_missed_page(struct workspace *workspace)
{
	const struct script_walk *walk;
	struct vm_area_struct *vma;
	__u64 end, id;

	if (!workspace || !workspace->script.kernel.missed)
		return false;
	walk = &workspace->script;
	id = finish_id(stir(mix(walk->seed, walk->kernel.missed / SMALLEST_PAGE),
			    bpf_ktime_get_ns() >> ASKING_PERIOD_SHIFT));
	if (was_seen(id, walk->kernel.phase, false))
		return false;
	end = find_mapping_end(workspace->walker.mm, walk->kernel.missed,
			       &workspace->walker.search);
	vma = (void *)workspace->walker.search.vma;
	if (!end || !BPF_CORE_READ(vma, vm_file) ||
	    (BPF_CORE_READ(vma, vm_flags) & (VM_MAYSHARE | VM_HUGETLB)))
		return false;
	/* The read may have run on into the next page. */
	workspace->missed_page = (struct missed_page_record){
		.type = RECORD_MISSED_PAGE,
		.size = at_most(end - walk->kernel.missed, SMALLEST_PAGE),
		.pid = walk->pid,
		.tid = walk->tid,
		.address = walk->kernel.missed,
	};
	return was_seen(id, walk->kernel.phase, true);
}

static __always_inline void ask_for_missed_page(void *ctx, struct workspace *workspace)
{
	if (prepare_missed_page(workspace))
		send(ctx, &workspace->missed_page, sizeof(workspace->missed_page), true);
}
