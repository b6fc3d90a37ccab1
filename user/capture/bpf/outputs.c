#include "capture/bpf/outputs.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>

static struct perf_event_attr describe_output(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = BPF_SAMPLE_LAYOUT,
	};
}

struct error *outputs_open_buffers(struct buffer_set *buffers)
{
	struct buffer_owner owner = { describe_output(), EVERY_TASK };

	ask_for_task_records(&owner.attr);
	owner.attr.ksymbol = true;
	return buffer_set_open(buffers, owner);
}

int link_to_event(int program_fd, int event_fd, union trigger_cookie cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie.word);

	return bpf_link_create(program_fd, event_fd, BPF_PERF_EVENT, &options);
}

/* Has the trigger of @metric run the program on this CPU. */
static struct error *add_sampler(struct cpu_buffer *buffer,
				 const struct sampling_settings *sampling, u32 metric,
				 int program_fd)
{
	const struct trigger *trigger = &sampling->triggers.items[metric];
	union trigger_cookie cookie = { .metric = metric };
	struct perf_event_attr attr = describe_sampler(sampling, trigger, &cookie.weight);
	AUTO_CLOSE int fd = -1;
	int link;

	attr.sample_type = BPF_SAMPLE_LAYOUT;
	attr.disabled = true;
	fd = cpu_buffer_open_event(buffer, attr, EVERY_TASK);
	if (fd < 0)
		return error_wrap(explain_event_failure(&attr, buffer->ring.cpu), "%s",
				  trigger->name);
	link = link_to_event(program_fd, fd, cookie);
	vec_push(&buffer->events, link);
	if (link < 0 || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return error_errno("cannot start sampling on CPU %u", buffer->ring.cpu);
	return NULL;
}

static struct error *connect_cpu(void *programs, const struct buffer_set *set,
				 struct cpu_buffer *buffer)
{
	const struct sampling_settings *sampling = set->settings->sampling;
	const struct profile_bpf *bpf = ((struct programs *)programs)->bpf;
	u32 cpu = buffer->ring.cpu, sampled = buffer_set_samples(set, cpu);
	struct perf_event_attr urgent = describe_output();
	int urgent_fd;

	urgent.wakeup_events = 1;
	urgent_fd = cpu_buffer_open_event(buffer, urgent, EVERY_TASK);
	if (urgent_fd < 0)
		return explain_event_failure(&urgent, cpu);
	vec_push(&buffer->events, urgent_fd);
	if (bpf_map_update_elem(bpf_map__fd(bpf->maps.records), &cpu, &buffer->output_fd, 0) ||
	    bpf_map_update_elem(bpf_map__fd(bpf->maps.urgent_records), &cpu, &urgent_fd, 0) ||
	    bpf_map_update_elem(bpf_map__fd(bpf->maps.wanted_cpus), &cpu, &sampled, 0))
		return error_errno("cannot connect the buffer of CPU %u", cpu);
	for (u32 metric = 0; sampled && metric < sampling->triggers.len; metric++)
		if (counts_by_cpu(&sampling->triggers.items[metric]))
			TRY(add_sampler(buffer, sampling, metric,
					bpf_program__fd(bpf->progs.on_tick)));
	return NULL;
}

struct error *outputs_connect(struct buffer_set *buffers, struct programs *programs)
{
	return buffer_set_connect(buffers, connect_cpu, programs);
}
