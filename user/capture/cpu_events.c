#include "capture/cpu_events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "capture/preflight.h"

#define SMALLEST_BUFFER (64 * KIB)

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static struct error *open_event(struct perf_event_attr attr, u32 cpu, int *fd)
{
	attr.size = sizeof(attr);
	attr.sample_type = EVENT_SAMPLE_TYPE;
	attr.sample_id_all = true;
	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	*fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (*fd >= 0)
		return NULL;
	if (errno == EACCES || errno == EPERM)
		return error_new(
			"the kernel refuses perf events (kernel.perf_event_paranoid is %ld); "
			"run as root outside any sandbox, or set that to 2",
			kernel_setting("perf_event_paranoid", -1));
	if (errno == EMFILE)
		return error_new(
			"out of file descriptors at CPU %u; raise the limit with ulimit -n", cpu);
	return error_errno("cannot open a perf event on CPU %u", cpu);
}

static struct error *open_redirected(struct cpu_events *events, struct perf_event_attr attr,
				     int *fd)
{
	TRY(open_event(attr, events->ring.cpu, fd));
	if (ioctl(*fd, PERF_EVENT_IOC_SET_OUTPUT, events->output_fd))
		return error_errno("cannot share the buffer of CPU %u", events->ring.cpu);
	return NULL;
}

static struct error *open_buffer(struct cpu_events *events, size_t size)
{
	for (; size >= SMALLEST_BUFFER; size /= 2) {
		struct perf_event_attr attr = {
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_BPF_OUTPUT,
			.sample_period = 1,
			.mmap = true,
			.mmap2 = true,
			.comm = true,
			.comm_exec = true,
			.ksymbol = true,
			.watermark = true,
			.wakeup_watermark = size / 4,
		};
		u8 *memory;

		TRY(open_event(attr, events->ring.cpu, &events->output_fd));
		memory = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED,
			      events->output_fd, 0);
		if (memory != MAP_FAILED) {
			events->ring.control = (void *)memory;
			events->ring.data = memory + page_size();
			events->ring.size = size;
			return NULL;
		}
		close_fd(&events->output_fd);
	}
	return error_new("cannot map a buffer for CPU %u: %m; raise the limit with ulimit -l",
			 events->ring.cpu);
}

struct error *cpu_events_init(struct cpu_events *events, u32 cpu, size_t buffer_size)
{
	struct perf_event_attr urgent = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.wakeup_events = 1,
	};

	*events = (struct cpu_events){ .ring.cpu = cpu, .output_fd = -1, .urgent_fd = -1 };
	TRY(open_buffer(events, buffer_size));
	return open_redirected(events, urgent, &events->urgent_fd);
}

void cpu_events_deinit(struct cpu_events *events)
{
	vec_for_each(fd, &events->sampler_fds)
		close_fd(fd);
	vec_deinit(&events->sampler_fds);
	if (events->ring.control)
		munmap(events->ring.control, page_size() + events->ring.size);
	close_fd(&events->urgent_fd);
	close_fd(&events->output_fd);
}

struct error *cpu_events_add_clock(struct cpu_events *events, u32 frequency, int program_fd)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_S / frequency,
		.disabled = true,
	};
	int *fd = vec_extend(&events->sampler_fds, 1);

	TRY(open_redirected(events, attr, fd));
	if (ioctl(*fd, PERF_EVENT_IOC_SET_BPF, program_fd) || ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0))
		return error_errno("cannot start sampling on CPU %u", events->ring.cpu);
	return NULL;
}
