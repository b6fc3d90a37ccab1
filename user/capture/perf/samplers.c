#include "capture/perf/samplers.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "abi.h"
#include "capture/preflight.h"

/* A file is best opened while its process lives, so samples wait for no longer than about this. */
#define WAKE_UP_NS (20 * NS_PER_MS)

static struct perf_event_attr describe_bystander(const struct samplers *samplers)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_RECORD_LAYOUT,
		.exclude_kernel = !samplers->rights.kernel,
	};
}

static struct perf_event_attr describe(const struct samplers *samplers, struct sampler *sampler)
{
	const struct capture_settings *settings = samplers->buffers->settings;
	const struct sampling_settings *sampling = settings->sampling;
	const struct trigger *trigger = &sampling->triggers.items[sampler->metric];
	struct perf_event_attr attr = describe_sampler(sampling, trigger, &sampler->weight);

	/* A software event that is asked for its period takes every sample, whatever that is. */
	sampler->layout = PERF_RECORD_LAYOUT | PERF_SAMPLE_CALLCHAIN |
			  (sampler->weight ? 0 : PERF_SAMPLE_PERIOD) |
			  (samplers->rights.cgroups ? PERF_SAMPLE_CGROUP : 0);
	if (!sampling->no_user_stacks) {
		sampler->layout |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = PERF_REGISTER_MASK;
		attr.sample_stack_user = samplers->buffers->sizing.stack_copy;
	}
	attr.sample_type = sampler->layout;
	attr.exclude_kernel = !samplers->rights.kernel;
	attr.exclude_callchain_kernel = sampling->no_kernel_stacks || attr.exclude_kernel;
	attr.exclude_callchain_user = sampling->no_user_stacks;
	attr.exclude_idle = trigger->kind == TRIGGER_CLOCK && !settings->target->include_idle;
	return attr;
}

static struct error *explain_failure(const struct capture_settings *settings,
				     const struct perf_event_attr *attr, u32 cpu,
				     struct sampler sampler)
{
	u32 tid = sampler.source;

	if (tid && errno == ESRCH)
		return NULL;
	if (tid && (errno == EACCES || errno == EPERM))
		return error_new("this user may not sample %u, which is another's or is protected; "
				 "run as root, with sudo",
				 tid);
	if (tid && errno == EMFILE)
		return error_new(
			"without privileges, each thread takes a file descriptor on each CPU, "
			"and there are too few; raise the limit with ulimit -n, or run as root");
	if (settings->target->cgroup && attr->type == PERF_TYPE_SOFTWARE && errno == ENOENT)
		return error_new(
			"perf knows no cgroup until some controller is enabled; write +pids to "
			"the root's cgroup.subtree_control");
	return error_wrap(explain_event_failure(attr, cpu), "%s",
			  settings->sampling->triggers.items[sampler.metric].name);
}

static struct error *open_one(struct samplers *samplers, struct cpu_buffer *buffer,
			      struct perf_event_attr attr, struct sampler sampler)
{
	const struct capture_settings *settings = samplers->buffers->settings;
	struct event_scope scope = EVERY_TASK;
	int fd;

	if (sampler.source)
		scope = (struct event_scope){ (int)sampler.source };
	else if (settings->target->cgroup)
		scope = (struct event_scope){ settings->cgroup_fd, true };
	attr.inherit = sampler.source != 0;
	attr.disabled = !sampler.source && !samplers->is_on;
	fd = cpu_buffer_open_event(buffer, attr, scope);
	if (fd < 0)
		return explain_failure(settings, &attr, buffer->ring.cpu, sampler);
	vec_push(&buffer->events, fd);
	if (ioctl(fd, PERF_EVENT_IOC_ID, &sampler.id))
		return error_errno("cannot identify a perf event");
	*(struct sampler *)table_insert(&samplers->by_id, &sampler.id, NULL) = sampler;
	return NULL;
}

/* For the thread @tid, whose first event also tells of its mappings; or with 0, for every task. */
static struct error *open_on_cpu(struct samplers *samplers, struct cpu_buffer *buffer, u32 tid)
{
	const struct sampling_settings *sampling = samplers->buffers->settings->sampling;
	bool is_sampled = buffer_set_samples(samplers->buffers, buffer->ring.cpu);
	u32 count = is_sampled ? sampling->triggers.len : tid != 0;

	for (u32 metric = 0; metric < count; metric++) {
		struct sampler sampler = { .metric = metric, .source = tid };
		struct perf_event_attr attr =
			is_sampled ? describe(samplers, &sampler) : describe_bystander(samplers);

		if (tid && !metric)
			ask_for_task_records(&attr);
		TRY(open_one(samplers, buffer, attr, sampler));
	}
	return NULL;
}

static struct error *connect_cpu(void *context,
				 const struct buffer_set *set __attribute__((unused)),
				 struct cpu_buffer *buffer)
{
	struct samplers *samplers = context;

	if (samplers->rights.every_task)
		return open_on_cpu(samplers, buffer, 0);
	vec_for_each(tid, &samplers->threads)
		TRY(open_on_cpu(samplers, buffer, *tid));
	return NULL;
}

struct error *samplers_init(struct samplers *samplers, struct buffer_set *buffers)
{
	const struct sampling_settings *sampling = buffers->settings->sampling;
	struct buffer_owner owner;

	*samplers = (struct samplers){ buffers, .by_id = TABLE_OF(struct sampler, layout) };
	TRY(find_perf_rights(&samplers->rights));
	buffer_set_fit_stack_copies(buffers);
	/* A buffer of our own thread's outlasts the targets. */
	owner = (struct buffer_owner){ describe_bystander(samplers),
				       samplers->rights.every_task ? EVERY_TASK : THIS_THREAD };
	ask_for_task_records(&owner.attr);
	owner.attr.ksymbol = samplers->rights.every_task;
	if (has_only_clock(sampling))
		owner.attr.wakeup_watermark = MIN(
			buffers->sizing.stack_copy * MAX(WAKE_UP_NS / clock_period_ns(sampling), 1),
			UINT32_MAX);
	TRY(buffer_set_open(buffers, owner));
	buffer_set_fit_smallest(buffers);
	return buffer_set_connect(buffers, connect_cpu, samplers);
}

void samplers_deinit(struct samplers *samplers)
{
	table_deinit(&samplers->by_id);
	vec_deinit(&samplers->threads);
}

struct error *samplers_add_thread(struct samplers *samplers, u32 tid)
{
	vec_push(&samplers->threads, tid);
	vec_for_each(buffer, &samplers->buffers->buffers)
		TRY(open_on_cpu(samplers, buffer, tid));
	return NULL;
}

void samplers_turn(struct samplers *samplers, bool on)
{
	samplers->is_on = on;
	vec_for_each(buffer, &samplers->buffers->buffers)
		vec_for_each(fd, &buffer->events)
			ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* A thread that gives itself its own name again leaves a record on the CPU that it runs on. */
static void leave_record_on(u32 cpu)
{
	cpu_set_t *only = CPU_ALLOC(MOST_CPUS), *before = CPU_ALLOC(MOST_CPUS);
	size_t size = CPU_ALLOC_SIZE(MOST_CPUS);
	char name[COMM_SIZE];

	if (only && before && !sched_getaffinity(0, size, before) && !prctl(PR_GET_NAME, name)) {
		CPU_ZERO_S(size, only);
		CPU_SET_S(cpu, size, only);
		sched_setaffinity(0, size, only);
		prctl(PR_SET_NAME, name);
		sched_setaffinity(0, size, before);
	}
	CPU_FREE(only);
	CPU_FREE(before);
}

void samplers_flush_losses(struct samplers *samplers)
{
	vec_for_each(buffer, &samplers->buffers->buffers) {
		if (buffer->ring.fullest + samplers->buffers->sizing.stack_copy + 8 * KIB >=
		    buffer->ring.size)
			leave_record_on(buffer->ring.cpu);
		buffer->ring.fullest = 0;
	}
}
