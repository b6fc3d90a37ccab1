/* Opening perf events. All have the same clock, and end each record of theirs with its time. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "capture/settings.h"

/* Whom an event watches, while they run on its CPU. */
struct event_scope {
	int id; /* a tid, or the descriptor of a cgroup */
	bool is_cgroup;
};

#define EVERY_TASK  ((struct event_scope){ -1 })
#define THIS_THREAD ((struct event_scope){ 0 })

/* Returns a descriptor, or -1 with errno. */
int open_event(struct perf_event_attr attr, struct event_scope scope, u32 cpu);
/* Just after that has failed. */
struct error *explain_event_failure(const struct perf_event_attr *attr, u32 cpu);

/* Whether the kernel would let us open such an event. It takes no sample. */
struct error *try_event(struct perf_event_attr attr, struct event_scope scope);

/* Of forks, execs, names, exits and executable mappings. */
void ask_for_task_records(struct perf_event_attr *attr);

/* *@weight is that of one sample, or 0 if the kernel chooses each one's period. */
struct perf_event_attr describe_sampler(const struct sampling_settings *sampling,
					const struct trigger *trigger, u32 *weight);
