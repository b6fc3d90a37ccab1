#include "record/uprobes.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/task.h"
#include "capture/triggers.h"
#include "record/file_search.h"

struct breakpoint {
	struct binary *binary;
	u64 offset;
	u32 pid; /* 0 for every process */
	u32 metric;
};

struct plan {
	const struct capture_settings *settings;
	struct catalog *catalog;
	u32_vec owners;		  /* the processes that the user named, or just 0 */
	bool everywhere;	  /* other processes than those need the breakpoints */
	struct table breakpoints; /* a set, since names and owners may lead to the same code */
};

static void plan_deinit(struct plan *plan)
{
	vec_deinit(&plan->owners);
	table_deinit(&plan->breakpoints);
}

static void choose_processes(struct plan *plan)
{
	const struct target_settings *target = plan->settings->target;
	struct task_status status;

	vec_append(&plan->owners, target->pids.items, target->pids.len);
	vec_for_each(tid, &target->tids)
		if (task_status_read(*tid, &status))
			vec_push(&plan->owners, status.pid);
	/* A child does not inherit a probe, and the kernel finds a process by its first thread. */
	plan->everywhere = target->children;
	vec_for_each(pid, &plan->owners)
		plan->everywhere |= !task_lives(*pid, UNTIL_THREAD_EXITS);
	if (!plan->owners.len)
		vec_push(&plan->owners, 0);
}

static struct error *plan_probe(struct plan *plan, u32 metric, u32 owner)
{
	const struct trigger *trigger = &plan->settings->sampling->triggers.items[metric];
	const struct services *services = &plan->catalog->services;
	char **command = plan->settings->target->command;
	struct breakpoint breakpoint = { .pid = plan->everywhere ? 0 : owner, .metric = metric };
	AUTO_FREE char *file = probe_place(trigger);
	u64_vec offsets = { 0 };
	struct error *error;

	TRY(find_file(&plan->catalog->binaries, services->inspector, owner,
		      command ? command[0] : NULL, file, &breakpoint.binary));
	error = symbolizer_find_function(services->symbolizer, breakpoint.binary,
					 probe_point(trigger), &offsets);
	vec_for_each(offset, &offsets) {
		bool added;

		breakpoint.offset = *offset;
		table_insert(&plan->breakpoints, &breakpoint, &added);
		if (added)
			log_verbose("%s is at offset 0x%" PRIx64 " of %s", trigger->name, *offset,
				    breakpoint.binary->path);
	}
	vec_deinit(&offsets);
	return error;
}

/* Sets the breakpoints that share the file and process of the first, and strikes them off. */
static struct error *set_some(struct table *breakpoints, struct capture *capture)
{
	struct breakpoint first = *(struct breakpoint *)table_at(breakpoints, 0);
	struct uprobe_set set = { first.binary->fd, first.pid };
	struct error *error;

	for (u32 i = breakpoints->len; i-- > 0;) {
		struct breakpoint breakpoint = *(struct breakpoint *)table_at(breakpoints, i);

		if (breakpoint.binary != first.binary || breakpoint.pid != first.pid)
			continue;
		vec_push(&set.offsets, breakpoint.offset);
		vec_push(&set.metrics, breakpoint.metric);
		table_remove(breakpoints, &breakpoint);
	}
	error = capture_add_uprobes(capture, &set);
	vec_deinit(&set.offsets);
	vec_deinit(&set.metrics);
	return error_wrap(error, "%s", first.binary->path);
}

struct error *place_uprobes(const struct capture_settings *settings, struct capture *capture,
			    struct catalog *catalog)
{
	CLEANUP(plan_deinit)
	struct plan plan = { settings, catalog, .breakpoints = SET_OF(struct breakpoint) };

	choose_processes(&plan);
	for (u32 metric = 0; metric < settings->sampling->triggers.len; metric++) {
		const struct trigger *trigger = &settings->sampling->triggers.items[metric];

		if (trigger->kind != TRIGGER_UPROBE)
			continue;
		vec_for_each(owner, &plan.owners)
			TRY(error_wrap(plan_probe(&plan, metric, *owner), "%s", trigger->name));
	}
	while (plan.breakpoints.len)
		TRY(set_some(&plan.breakpoints, capture));
	return NULL;
}
