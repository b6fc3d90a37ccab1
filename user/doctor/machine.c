#include "doctor/machine.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "capture/events.h"
#include "capture/kernel_bugs.h"
#include "capture/limits.h"
#include "capture/perf/rights.h"
#include "capture/preflight.h"
#include "capture/sizing.h"
#include "capture/tracefs.h"
#include "process/cgroups.h"
#include "record/pods.h"
#include "records.h"
#include "symbol/kallsyms.h"

/* The kernel's default for the hard limit. */
#define AMPLE_DESCRIPTORS 4096

/* True if there is an @obstacle to BPF. That is no failure if the perf engine can run. */
static bool found_obstacle(struct findings *findings, struct error *obstacle)
{
	struct perf_rights rights;
	struct error *denial = obstacle ? find_perf_rights(&rights) : NULL;

	error_free(denial);
	findings->lacks_bpf |= obstacle != NULL;
	return found_error(findings, denial ? VERDICT_FAILURE : VERDICT_LIMIT, obstacle);
}

static void examine_kernel(struct findings *findings)
{
	struct utsname system = { 0 };

	if (found_obstacle(findings, check_kernel_age() ?: check_stack_reads()) ||
	    found_error(findings, VERDICT_LIMIT, error_wrap(check_uprobe_output(), "no -e uprobe")))
		return;
	uname(&system);
	found(findings, VERDICT_OK, "Linux %s on %s", system.release, system.machine);
}

static void examine_btf(struct findings *findings)
{
	if (!found_obstacle(findings, check_btf()))
		found(findings, VERDICT_OK, "the kernel describes its types");
}

static void examine_capabilities(struct findings *findings)
{
	if (!found_obstacle(findings, check_capabilities()))
		found(findings, VERDICT_OK, "%s",
		      has_capability(CAP_SYS_ADMIN) ? "CAP_SYS_ADMIN" : "CAP_BPF and CAP_PERFMON");
}

static void examine_file_access(struct findings *findings)
{
	const struct {
		bool held;
		const char *loss;
	} needs[] = {
		{ has_capability(CAP_SYS_PTRACE), "other users' processes without CAP_SYS_PTRACE" },
		{ has_capability(CAP_DAC_READ_SEARCH) || has_capability(CAP_DAC_OVERRIDE),
		  "private files without CAP_DAC_READ_SEARCH" },
		{ has_capability(CAP_CHECKPOINT_RESTORE) || has_capability(CAP_SYS_ADMIN),
		  "deleted libraries without CAP_CHECKPOINT_RESTORE" },
	};
	const char *losses = "";

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (!needs[i].held)
			losses = page_format(&findings->page, "%s%s%s", losses,
					     *losses ? ", nor for " : "", needs[i].loss);
	if (*losses)
		found(findings, VERDICT_LIMIT, "no names for %s; run as root", losses);
	else
		found(findings, VERDICT_OK, "the files of every process can be read");
}

/* If securityfs is not mounted, it is the trial that finds out. */
static void examine_lockdown(struct findings *findings)
{
	AUTO_BYTES byte_vec modes = { 0 };
	char *mode = NULL;

	if (read_file_at(AT_FDCWD, "/sys/kernel/security/lockdown", &modes, KIB))
		mode = strchr((char *)modes.items, '[');
	if (!mode) {
		found(findings, VERDICT_OK, "none that /sys/kernel/security shows");
		return;
	}
	*strchrnul(++mode, ']') = '\0';
	if (!strcmp(mode, "confidentiality"))
		found_obstacle(findings,
			       error_new("confidentiality, which keeps BPF from reading "
					 "the kernel's memory; boot with lockdown=integrity"));
	else
		found(findings, VERDICT_OK, "%s", mode);
}

static void examine_engine(struct findings *findings)
{
	AUTO_FREE char *costs = NULL;
	struct perf_rights rights;

	if (!can_record(findings)) {
		found(findings, VERDICT_LIMIT, "none; mend the failures above first");
	} else if (!findings->lacks_bpf) {
		found(findings, VERDICT_OK, "BPF");
	} else if (!found_error(findings, VERDICT_FAILURE, find_perf_rights(&rights))) {
		costs = describe_perf_costs(&rights);
		found(findings, VERDICT_LIMIT,
		      "perf%s: %s; mend what keeps BPF from running, above",
		      rights.every_task ? "" : ", for this user's own processes", costs);
	}
}

static struct error *try_counter(u32 type, u64 config)
{
	return try_event((struct perf_event_attr){ type, .config = config,
						   .exclude_kernel = !may_use_bpf() },
			 may_use_bpf() ? EVERY_TASK : THIS_THREAD);
}

static void examine_perf_events(struct findings *findings)
{
	long paranoia = kernel_setting("perf_event_paranoid", -1);

	if (may_use_bpf() &&
	    found_obstacle(findings, try_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK)))
		return;
	if (!may_use_bpf() && paranoia > 2)
		found(findings, VERDICT_LIMIT,
		      "kernel.perf_event_paranoid is %ld, at which CAP_PERFMON may not be enough; "
		      "run as root, or set that to 2",
		      paranoia);
	else
		found(findings, VERDICT_OK, "kernel.perf_event_paranoid is %ld", paranoia);
}

static void examine_sample_rate(struct findings *findings)
{
	if (!found_error(findings, VERDICT_LIMIT, check_frequency(DEFAULT_FREQUENCY)))
		found(findings, VERDICT_OK, "kernel.perf_event_max_sample_rate is %ld Hz",
		      kernel_setting("perf_event_max_sample_rate", DEFAULT_FREQUENCY));
}

static void examine_stack_depth(struct findings *findings)
{
	long depth = kernel_setting("perf_event_max_stack", MAX_KERNEL_FRAMES);

	if (depth < MAX_KERNEL_FRAMES)
		found(findings, VERDICT_LIMIT,
		      "kernel stacks end after %ld frames; set kernel.perf_event_max_stack to %d",
		      depth, MAX_KERNEL_FRAMES);
	else
		found(findings, VERDICT_OK, "kernel.perf_event_max_stack is %ld", depth);
}

static void examine_kernel_names(struct findings *findings)
{
	long restriction = kernel_setting("kptr_restrict", 0);

	if (kallsyms_shows_addresses())
		found(findings, VERDICT_OK, "/proc/kallsyms shows addresses");
	else if (restriction > 1)
		found(findings, VERDICT_LIMIT,
		      "none, because kernel.kptr_restrict is %ld; set that to 1%s", restriction,
		      has_capability(CAP_SYSLOG) ? "" : ", and run with CAP_SYSLOG");
	else if (!has_capability(CAP_SYSLOG))
		found(findings, VERDICT_LIMIT, "none without CAP_SYSLOG; run as root");
	else
		found(findings, VERDICT_LIMIT,
		      "none, because /proc/kallsyms is hidden; run outside any container or "
		      "sandbox");
}

static void examine_pmu(struct findings *findings)
{
	if (!can_record(findings))
		found(findings, VERDICT_LIMIT, "not tried; mend the failures above first");
	else if (!found_error(findings, VERDICT_LIMIT,
			      error_wrap(try_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES),
					 "no -e cycles")))
		found(findings, VERDICT_OK, "it can sample, for -e cycles");
}

static void examine_tracefs(struct findings *findings)
{
	AUTO_FREE char *folder = NULL;

	if (!found_error(findings, VERDICT_LIMIT,
			 error_wrap(tracefs_find_events(&folder), "no -e tracepoint")))
		found(findings, VERDICT_OK, "%s, for -e tracepoint", folder);
}

static void examine_cgroups(struct findings *findings)
{
	CLEANUP(cgroups_deinit) struct cgroups cgroups;

	cgroups_init(&cgroups);
	if (cgroups.mount && !cgroups_are_whole(&cgroups))
		found(findings, VERDICT_LIMIT, PARTIAL_CGROUPS);
	else if (cgroups.mount)
		found(findings, VERDICT_OK, "%s, for --cgroup and --by cgroup", cgroups.mount);
	else
		found(findings, VERDICT_LIMIT,
		      "no --cgroup or --by cgroup: it is not mounted; "
		      "run mount -t cgroup2 none /sys/fs/cgroup");
}

/* Says nothing on a machine that is no node of Kubernetes. */
static void examine_pods(struct findings *findings)
{
	CLEANUP(pods_deinit) struct pods pods;

	pods_init(&pods);
	if (pods_refresh(&pods))
		found(findings, VERDICT_OK, "named from the kubelet's logs in %s/var/log",
		      pods.root);
	else if (getenv("KUBERNETES_SERVICE_HOST"))
		found(findings, VERDICT_LIMIT, NO_POD_FOLDERS);
}

static void examine_pid_namespace(struct findings *findings)
{
	if (found_error(findings, VERDICT_FAILURE, check_procfs()))
		return;
	if (pid_namespace())
		found(findings, VERDICT_LIMIT,
		      "only the tasks in this one are seen; "
		      "run in the host's, as with docker run --pid=host");
	else
		found(findings, VERDICT_OK, "the initial one, so every task is seen");
}

static void examine_descriptors(struct findings *findings)
{
	struct rlimit limit = { 0 };
	u64 most;

	/* A recording raises its soft limit to the hard one. */
	getrlimit(RLIMIT_NOFILE, &limit);
	most = limit.rlim_max;
	if (most < AMPLE_DESCRIPTORS)
		found(findings, VERDICT_LIMIT,
		      "%" PRIu64 " may be too few to keep every sampled file open; raise the limit "
		      "with ulimit -n",
		      most);
	else
		found(findings, VERDICT_OK, "up to %" PRIu64, most);
}

static void examine_locked_memory(struct findings *findings)
{
	struct trigger clock = { TRIGGER_CLOCK };
	struct sampling_settings usual = { { &clock, 1 }, DEFAULT_FREQUENCY };
	u64 cpus = (u64)sysconf(_SC_NPROCESSORS_ONLN);
	struct memory_shares unlimited = share_out_memory(UINT64_MAX);
	size_t size = choose_sizing(&usual, cpus, &unlimited).buffer_size;
	u64 wanted = cpus * (size + (u64)getpagesize());

	if (lockable_buffer_size(size, cpus) == size)
		found(findings, VERDICT_OK, "enough for %.0f MiB of buffers", (double)wanted / MIB);
	else
		found(findings, VERDICT_LIMIT,
		      "the buffers will be smaller, and may lose samples; "
		      "run ulimit -l %" PRIu64 ", or run with CAP_IPC_LOCK",
		      wanted / KIB);
}

static void examine_cache(struct findings *findings, const struct cache_settings *settings)
{
	AUTO_FREE char *folder = cache_folder(settings);
	struct cache *cache;

	findings->subject = "cache";
	if (found_error(findings, VERDICT_LIMIT, cache_open(&cache, settings, true)))
		return;
	if (settings->disabled)
		found(findings, VERDICT_OK, "not used, as --no-cache asks");
	else if (!cache)
		found(findings, VERDICT_LIMIT, "this user has no home; give one with --cache-dir");
	else if (eaccess(folder, W_OK))
		found(findings, VERDICT_LIMIT,
		      "cannot write to %s: %m; choose another with --cache-dir", folder);
	else
		found(findings, VERDICT_OK, "%s", folder);
	cache_close(cache);
}

void examine_machine(struct findings *findings, const struct cache_settings *cache)
{
	static const struct {
		const char *subject;
		void (*examine)(struct findings *findings);
	} checks[] = {
		{ "kernel", examine_kernel },
		{ "BTF", examine_btf },
		{ "capabilities", examine_capabilities },
		{ "file access", examine_file_access },
		{ "perf events", examine_perf_events },
		{ "PMU", examine_pmu },
		{ "sample rate", examine_sample_rate },
		{ "stack depth", examine_stack_depth },
		{ "kernel names", examine_kernel_names },
		{ "lockdown", examine_lockdown },
		{ "engine", examine_engine },
		{ "tracefs", examine_tracefs },
		{ "cgroup v2", examine_cgroups },
		{ "pods", examine_pods },
		{ "PID namespace", examine_pid_namespace },
		{ "descriptors", examine_descriptors },
		{ "locked memory", examine_locked_memory },
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		findings->subject = checks[i].subject;
		checks[i].examine(findings);
	}
	examine_cache(findings, cache);
}
