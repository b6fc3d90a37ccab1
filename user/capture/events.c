#include "capture/events.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>

#include "capture/preflight.h"

int open_event(struct perf_event_attr attr, struct event_scope scope, u32 cpu)
{
	attr.size = sizeof(attr);
	attr.sample_id_all = true;
	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	return (int)syscall(SYS_perf_event_open, &attr, scope.id, cpu, -1,
			    PERF_FLAG_FD_CLOEXEC | (scope.is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

/* Debian and its derivatives add levels above 2, at which CAP_PERFMON does not do. */
static struct error *explain_denial(void)
{
	long paranoid = kernel_setting("perf_event_paranoid", -1);

	if (paranoid > 2 && !has_capability(CAP_SYS_ADMIN))
		return error_new("perf events need CAP_SYS_ADMIN while kernel.perf_event_paranoid "
				 "is %ld; run as root, or set that sysctl to 2",
				 paranoid);
	return error_new("the kernel refuses perf events; "
			 "run as root, outside any user namespace or sandbox" SEE_DOCTOR);
}

struct error *explain_event_failure(const struct perf_event_attr *attr, u32 cpu)
{
	if (errno == EACCES || errno == EPERM)
		return explain_denial();
	if (attr->type == PERF_TYPE_HARDWARE &&
	    (errno == ENOENT || errno == ENODEV || errno == EOPNOTSUPP))
		return error_new(
			"this machine has no PMU that samples it, as is usual in a virtual "
			"one; use cpu-clock, or a software event like page-faults");
	return error_errno("cannot open a perf event on CPU %u", cpu);
}

struct error *try_event(struct perf_event_attr attr, struct event_scope scope)
{
	u32 cpu = (u32)sched_getcpu();
	AUTO_CLOSE int fd = -1;

	attr.sample_period = NS_PER_S;
	attr.disabled = true;
	fd = open_event(attr, scope, cpu);
	return fd < 0 ? explain_event_failure(&attr, cpu) : NULL;
}

void ask_for_task_records(struct perf_event_attr *attr)
{
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
}

struct perf_event_attr describe_sampler(const struct sampling_settings *sampling,
					const struct trigger *trigger, u32 *weight)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .config = trigger->config };

	if (trigger->kind == TRIGGER_CLOCK || trigger->kind == TRIGGER_WALL) {
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
		attr.sample_period = clock_period_ns(sampling);
		*weight = trigger->kind == TRIGGER_WALL ? attr.sample_period : 1;
		return attr;
	}
	if (trigger->kind == TRIGGER_HARDWARE)
		attr.type = PERF_TYPE_HARDWARE;
	attr.freq = trigger->kind == TRIGGER_HARDWARE && !sampling->count;
	attr.sample_period = attr.freq ? sampling->frequency : MAX(sampling->count, 1);
	*weight = attr.freq ? 0 : attr.sample_period;
	return attr;
}
