#include "cli/hints.h"

#include "base/io.h"
#include "base/log.h"
#include "base/task.h"

/* Of one CPU. */
#define NEARLY_IDLE 0.02

/* Nearly every small number is the pid of init or of a kernel thread, which have no such siblings.
 */
void hint_if_seconds_are_an_id(const struct target_settings *target, const char *seconds)
{
	const char *word = seconds ?: "";
	struct cursor digits = cursor_over(word, strlen(word));
	u64 id = cursor_number(&digits, 10);
	AUTO_BYTES byte_vec status = { 0 };

	if (!(target->pids.len || target->tids.len) || cursor_left(&digits) || id <= 1 ||
	    id > INT32_MAX)
		return;
	if (read_task_file((u32)id, "status", &status) &&
	    strstr((const char *)status.items, "\nVmSize:"))
		log_warning("%s is taken for the duration in seconds, but it is a live pid too; "
			    "quote a list, as in -p \"$(pidof NAME)\", or write -d %s",
			    word, word);
}

static u32 count_children(const u32_vec *parents)
{
	u32_vec pids = { 0 };
	u32 count = 0;

	task_list_processes(&pids);
	vec_for_each(pid, &pids) {
		struct task_status status;

		count += *pid != (u32)getpid() && !contains_id(parents, *pid) &&
			 task_status_read(*pid, &status) && contains_id(parents, status.parent);
	}
	vec_deinit(&pids);
	return count;
}

static bool was_busy(const struct profile *profile)
{
	u64 recorded = profile_recorded(profile, 0);
	u64 period_ns = profile->metrics.items[0].period_ns;

	return recorded && (!period_ns || (double)(recorded * period_ns) >
						  NEARLY_IDLE * (double)profile->info.duration_ns);
}

void hint_at_children(const struct target_settings *target, const struct profile *profile)
{
	u32 children;

	if (!target->pids.len || target->children || was_busy(profile))
		return;
	children = count_children(&target->pids);
	if (children)
		log_notice(
			"the target was nearly idle, but it has %u child process%s; add --children",
			children, children == 1 ? "" : "es");
}

void hint_if_focus_names_process(const struct view_options *view, const struct profile *profile)
{
	const char *process = view->focus && view->by != ROOT_PROCESS
				      ? view_process_partly_matched(profile, view->focus)
				      : NULL;

	if (process)
		log_warning("--focus matches threads and functions, and the process %s has threads "
			    "of other names; for all of it, use --comm %s",
			    process, process);
}
