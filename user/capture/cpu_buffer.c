#include "capture/cpu_buffer.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "capture/sizing.h"

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

struct error *cpu_buffer_init(struct cpu_buffer *buffer, u32 cpu, size_t size,
			      const struct buffer_owner *owner)
{
	*buffer = (struct cpu_buffer){ .ring.cpu = cpu, .output_fd = -1 };
	for (; size >= SMALLEST_BUFFER; size /= 2) {
		struct perf_event_attr attr = owner->attr;
		u8 *memory;

		attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
		attr.watermark = true;
		attr.wakeup_watermark = MIN(attr.wakeup_watermark ?: size, size / 4);
		buffer->output_fd = open_event(attr, owner->scope, cpu);
		if (buffer->output_fd < 0)
			return explain_event_failure(&attr, cpu);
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

void cpu_buffer_deinit(struct cpu_buffer *buffer)
{
	vec_for_each(fd, &buffer->events)
		close_fd(fd);
	vec_deinit(&buffer->events);
	if (buffer->ring.control)
		munmap(buffer->ring.control, page_size() + buffer->ring.size);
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

int cpu_buffer_open_event(struct cpu_buffer *buffer, struct perf_event_attr attr,
			  struct event_scope scope)
{
	AUTO_CLOSE int fd = open_event(attr, scope, buffer->ring.cpu);

	return fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->output_fd) ? -1
										 : take_fd(&fd);
}
