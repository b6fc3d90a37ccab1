#include "capture/perf/rights.h"

#include <fcntl.h>

#include "base/io.h"
#include "capture/events.h"
#include "capture/preflight.h"

static bool may_open(struct perf_event_attr attr, struct event_scope scope)
{
	struct error *error = try_event(attr, scope);

	error_free(error);
	return !error;
}

/* If cgroup v1 has taken perf's controller, it is that hierarchy which perf knows. */
static bool is_perf_in_cgroup_v1(void)
{
	AUTO_BYTES byte_vec text = { 0 };

	return read_file_at(AT_FDCWD, "/proc/self/cgroup", &text, 64 * KIB) &&
	       strstr((const char *)text.items, "perf_event:");
}

struct error *find_perf_rights(struct perf_rights *rights)
{
	const struct perf_event_attr clock = { PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_CPU_CLOCK };
	struct perf_event_attr in_user = clock;

	in_user.exclude_kernel = true;
	TRY(try_event(in_user, THIS_THREAD));
	rights->kernel = may_open(clock, THIS_THREAD);
	rights->every_task = may_open(clock, EVERY_TASK);
	in_user.sample_type = PERF_SAMPLE_CGROUP;
	rights->cgroups = may_open(in_user, THIS_THREAD) && !is_perf_in_cgroup_v1();
	return NULL;
}

/* The option that only BPF can serve, or NULL. The caller frees it. */
static char *find_need_of_bpf(const struct capture_settings *settings)
{
	const struct sampling_settings *sampling = settings->sampling;

	vec_for_each(trigger, &sampling->triggers)
		if (trigger->kind > TRIGGER_HARDWARE)
			return must_asprintf("%s%s", times_waits(trigger) ? "--" : "-e ",
					     trigger->name);
	if (sampling->streams_samples)
		return must_strdup("--events");
	if (sampling->script_frames_only)
		return must_strdup("--frames script");
	/* perf gives a task outside our namespace the same pid as an idle CPU. */
	if (settings->target->include_idle && pid_namespace())
		return must_strdup("-I in a PID namespace");
	return NULL;
}

static bool happens_in_kernel(const struct trigger *trigger)
{
	return trigger->kind == TRIGGER_SOFTWARE &&
	       (trigger->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		trigger->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

static struct error *refuse_in_kernel(const char *option, const char *name)
{
	return error_new(
		"%s%s is about the kernel, which this user may not sample; run as root, or "
		"set the sysctl kernel.perf_event_paranoid to 1",
		option, name);
}

static struct error *check_rights(const struct capture_settings *settings,
				  const struct perf_rights *rights)
{
	const struct target_settings *target = settings->target;

	if (!rights->every_task && (!names_tasks(target) || target->cgroup))
		return error_new(
			"recording %s needs CAP_PERFMON, which this process lacks; run it as "
			"root, with sudo, or give -- COMMAND or -p with a process of your "
			"own" SEE_DOCTOR,
			target->cgroup ? "a cgroup" : "every process");
	if (filters_cgroups(target) && !rights->cgroups)
		return error_new("the perf engine has --cgroup, --container, --unit and --pod only "
				 "from Linux 5.7, and where cgroup "
				 "v1 does not hold the perf_event controller; use -p or --comm");
	if (rights->kernel)
		return NULL;
	vec_for_each(trigger, &settings->sampling->triggers)
		if (happens_in_kernel(trigger))
			return refuse_in_kernel("-e ", trigger->name);
	return settings->sampling->no_user_stacks ? refuse_in_kernel("-K", "") : NULL;
}

struct error *check_perf_engine(const struct capture_settings *settings, struct perf_rights *rights,
				const struct error *obstacle)
{
	AUTO_FREE char *need = find_need_of_bpf(settings);
	struct error *denial;

	if (need && obstacle)
		return error_new("%s needs BPF, but %s", need, obstacle->message);
	if (need)
		return error_usage("%s needs BPF; leave out --engine perf", need);
	denial = find_perf_rights(rights);
	/* Unless a sysctl is all that is in the way, say which privileges would do. */
	if (denial && obstacle && !may_use_bpf() &&
	    (!names_tasks(settings->target) || kernel_setting("perf_event_paranoid", 0) <= 2)) {
		error_free(denial);
		return check_capabilities();
	}
	return denial ?: check_rights(settings, rights);
}

char *describe_perf_costs(const struct perf_rights *rights)
{
	return must_asprintf("it copies each stack, which takes more CPU, and shows no frames of "
			     "Python, Java or other such languages%s%s",
			     rights->kernel ? "" : ", nor time in the kernel",
			     rights->cgroups ? "" : ", nor cgroups");
}

char *describe_perf_engine(const struct perf_rights *rights, const struct error *obstacle)
{
	AUTO_FREE char *costs = describe_perf_costs(rights);
	const char *reason = obstacle ? obstacle->message : "";

	return must_asprintf("using the perf engine%s%.*s; %s", obstacle ? ", as " : "",
			     (int)strcspn(reason, ";"), reason, costs);
}
