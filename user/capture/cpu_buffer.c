#include "capture/cpu_buffer.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "capture/preflight.h"
#include "capture/sizing.h"

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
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

static struct error *open_event(struct perf_event_attr attr, u32 cpu, int *fd)
{
	attr.size = sizeof(attr);
	attr.sample_type = PERF_SAMPLE_LAYOUT;
	attr.sample_id_all = true;
	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	*fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (*fd >= 0)
		return NULL;
	if (errno == EACCES || errno == EPERM)
		return explain_denial();
	if (attr.type == PERF_TYPE_HARDWARE &&
	    (errno == ENOENT || errno == ENODEV || errno == EOPNOTSUPP))
		return error_new(
			"this machine has no PMU that samples it, as is usual in a virtual "
			"one; use cpu-clock, or a software event like page-faults");
	return error_errno("cannot open a perf event on CPU %u", cpu);
}

static struct error *open_redirected(struct cpu_buffer *buffer, struct perf_event_attr attr,
				     int *fd)
{
	TRY(open_event(attr, buffer->ring.cpu, fd));
	if (ioctl(*fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->output_fd))
		return error_errno("cannot share the buffer of CPU %u", buffer->ring.cpu);
	return NULL;
}

static struct error *open_buffer(struct cpu_buffer *buffer, size_t size)
{
	for (; size >= SMALLEST_BUFFER; size /= 2) {
		struct perf_event_attr attr = {
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_BPF_OUTPUT,
			.sample_period = 1,
			.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
			.mmap = true,
			.mmap2 = true,
			.comm = true,
			.comm_exec = true,
			.ksymbol = true,
			.watermark = true,
			.wakeup_watermark = size / 4,
		};
		u8 *memory;

		TRY(open_event(attr, buffer->ring.cpu, &buffer->output_fd));
		memory = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED,
			      buffer->output_fd, 0);
		if (memory != MAP_FAILED) {
			buffer->ring.control = (void *)memory;
			buffer->ring.data = memory + page_size();
			buffer->ring.size = size;
			return NULL;
		}
		close_fd(&buffer->output_fd);
	}
	return error_new("cannot lock memory for the buffer of CPU %u: %m; "
			 "raise the limit with ulimit -l",
			 buffer->ring.cpu);
}

struct error *cpu_buffer_init(struct cpu_buffer *buffer, u32 cpu, size_t buffer_size)
{
	struct perf_event_attr urgent = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.wakeup_events = 1,
	};

	*buffer = (struct cpu_buffer){ .ring.cpu = cpu, .output_fd = -1, .urgent_fd = -1 };
	TRY(open_buffer(buffer, buffer_size));
	return open_redirected(buffer, urgent, &buffer->urgent_fd);
}

void cpu_buffer_deinit(struct cpu_buffer *buffer)
{
	vec_for_each(link, &buffer->links)
		close_fd(link);
	vec_deinit(&buffer->links);
	if (buffer->ring.control)
		munmap(buffer->ring.control, page_size() + buffer->ring.size);
	close_fd(&buffer->urgent_fd);
	close_fd(&buffer->output_fd);
}

static u64 time_enabled(const struct cpu_buffer *buffer)
{
	struct {
		u64 count, time_enabled;
	} values;

	return read(buffer->output_fd, &values, sizeof(values)) == sizeof(values)
		       ? values.time_enabled
		       : 0;
}

bool cpu_buffer_is_spent(struct cpu_buffer *buffer)
{
	u64 before = buffer->enabled_ns;

	buffer->enabled_ns = time_enabled(buffer);
	return buffer->enabled_ns == before && buffer->ring.tail == buffer->ring.control->data_head;
}

static struct perf_event_attr describe_sampler(const struct sampling_settings *sampling,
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

struct error *cpu_buffer_add_sampler(struct cpu_buffer *buffer,
				     const struct sampling_settings *sampling, u32 metric,
				     int program_fd)
{
	union trigger_cookie cookie = { .metric = metric };
	struct perf_event_attr attr =
		describe_sampler(sampling, &sampling->triggers.items[metric], &cookie.weight);
	AUTO_CLOSE int fd = -1;
	int link;

	attr.disabled = true;
	TRY(error_wrap(open_redirected(buffer, attr, &fd), "%s",
		       sampling->triggers.items[metric].name));
	link = link_to_event(program_fd, fd, cookie);
	vec_push(&buffer->links, link);
	if (link < 0 || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return error_errno("cannot start sampling on CPU %u", buffer->ring.cpu);
	return NULL;
}

struct error *try_event(u32 type, u64 config)
{
	struct perf_event_attr attr = {
		.type = type, .config = config, .sample_period = NS_PER_S, .disabled = true
	};
	AUTO_CLOSE int fd = -1;

	return open_event(attr, (u32)sched_getcpu(), &fd);
}

int link_to_event(int program_fd, int event_fd, union trigger_cookie cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie.word);

	return bpf_link_create(program_fd, event_fd, BPF_PERF_EVENT, &options);
}
