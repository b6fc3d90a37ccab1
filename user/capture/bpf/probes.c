#include "capture/bpf/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "base/io.h"
#include "capture/bpf/outputs.h"
#include "capture/bpf/programs.h"
#include "capture/bpf/uprobe_multi.h"
#include "capture/tracefs.h"
#include "capture/triggers.h"

#define UPROBE_PMU_TYPE "/sys/bus/event_source/devices/uprobe/type"
/* The kernel's own ENOTSUPP, which it lets slip for an instruction that it cannot step over. */
#define UNSUPPORTED_INSTRUCTION 524

static void *close_link(void *link)
{
	close_fd(link);
	return NULL;
}

/* Closing a link waits for RCU grace periods, some of which closers can share. */
void probes_deinit(struct probes *probes)
{
	VEC(pthread_t) closers = { 0 };

	vec_for_each(link, &probes->links) {
		pthread_t closer;

		if (pthread_create(&closer, NULL, close_link, link))
			close_fd(link);
		else
			vec_push(&closers, closer);
	}
	vec_for_each(closer, &closers)
		pthread_join(*closer, NULL);
	vec_deinit(&closers);
	vec_deinit(&probes->links);
}

static union trigger_cookie cookie_of(const struct sampling_settings *sampling, u32 metric)
{
	return (union trigger_cookie){ .metric = metric, .weight = MAX(sampling->count, 1) };
}

static struct error *keep_link(struct probes *probes, int link)
{
	if (link >= 0) {
		vec_push(&probes->links, link);
		return NULL;
	}
	if (errno == ESRCH) /* the target has exited, which the run will notice */
		return NULL;
	if (errno == EACCES || errno == EPERM)
		return error_new("the kernel does not permit this probe; "
				 "run as root outside any sandbox, or choose another event");
	if (errno == UNSUPPORTED_INSTRUCTION)
		return error_new("the kernel cannot probe a function's first instruction; "
				 "probe its caller");
	return error_errno("cannot attach the probe");
}

/* The event stays disabled: the program runs all the same, and perf has nothing to count. */
static struct error *attach_event(struct probes *probes, struct perf_event_attr attr, pid_t pid,
				  const struct bpf_program *program, union trigger_cookie cookie)
{
	AUTO_CLOSE int fd = -1;

	attr.size = sizeof(attr);
	attr.disabled = true;
	fd = (int)syscall(SYS_perf_event_open, &attr, pid, pid < 0 ? 0 : -1, -1,
			  PERF_FLAG_FD_CLOEXEC);
	return keep_link(probes, fd < 0 ? fd : link_to_event(bpf_program__fd(program), fd, cookie));
}

static struct error *add_tracepoint(struct probes *probes, const struct programs *programs,
				    const struct trigger *trigger, union trigger_cookie cookie)
{
	AUTO_FREE char *group = probe_place(trigger);
	u64 id;

	TRY(tracefs_find(group, probe_point(trigger), &id));
	return attach_event(probes,
			    (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = id },
			    -1, programs->bpf->progs.on_tracepoint, cookie);
}

struct error *probes_add_tracepoints(struct probes *probes, const struct programs *programs,
				     const struct sampling_settings *sampling)
{
	for (u32 metric = 0; metric < sampling->triggers.len; metric++) {
		const struct trigger *trigger = &sampling->triggers.items[metric];

		if (trigger->kind == TRIGGER_TRACEPOINT)
			TRY(error_wrap(add_tracepoint(probes, programs, trigger,
						      cookie_of(sampling, metric)),
				       "%s", trigger->name));
	}
	return NULL;
}

static struct error *add_uprobe_events(struct probes *probes, const struct bpf_program *program,
				       struct uprobe_multi wanted)
{
	struct perf_event_attr attr = { .uprobe_path = (uintptr_t)wanted.path };
	AUTO_BYTES byte_vec type = { 0 };

	if (!read_file_at(AT_FDCWD, UPROBE_PMU_TYPE, &type, MIB))
		return error_new("cannot read " UPROBE_PMU_TYPE ": %m; "
				 "uprobes need sysfs, and a kernel with CONFIG_UPROBE_EVENTS");
	attr.type = strtoul((const char *)type.items, NULL, 10);
	for (u32 i = 0; i < wanted.count; i++) {
		attr.probe_offset = wanted.offsets[i];
		TRY(attach_event(probes, attr, (pid_t)wanted.pid ?: -1, program,
				 (union trigger_cookie){ .word = wanted.cookies[i] }));
	}
	return NULL;
}

struct error *probes_add_uprobes(struct probes *probes, const struct programs *programs,
				 const struct sampling_settings *sampling,
				 const struct uprobe_set *set)
{
	const struct bpf_program *program = programs->bpf->progs.on_uprobe;
	AUTO_FREE char *path = must_asprintf("/proc/self/fd/%d", set->file_fd);
	AUTO_FREE u64 *cookies = must_calloc(set->metrics.len, sizeof(*cookies));
	struct uprobe_multi wanted = { path, set->offsets.items, .cookies = cookies,
				       .count = set->offsets.len, .pid = set->pid };

	for (size_t i = 0; i < set->metrics.len; i++)
		cookies[i] = cookie_of(sampling, set->metrics.items[i]).word;
	if (bpf_program__expected_attach_type(program) == ATTACH_UPROBE_MULTI)
		return keep_link(probes, uprobe_multi_link(bpf_program__fd(program), wanted));
	return add_uprobe_events(probes, program, wanted);
}
