/* What to sample, and how. The strings belong to whoever fills this in, and outlive the run. */
#pragma once

#include "base/clock.h"
#include "base/vec.h"

#define DEFAULT_FREQUENCY     99
#define DEFAULT_MAX_DEPTH     512
#define HIGHEST_MAX_DEPTH     2048
#define HIGHEST_STACK_STORAGE (1 << 22)

/* A task must pass every filter that is set; -p and -L together are one filter. */
struct target_settings {
	u32_vec pids, tids;
	bool children;
	const char *comm; /* a glob */
	const char *cgroup;
	const char *container, *unit, *pod; /* see model/selection.h */
	u32_vec cpus;
	char **command;	  /* ends in NULL */
	const char *user; /* to run the command as */
	bool include_idle;
};

/* Whether only the named tasks and their descendants matter. */
static inline bool names_tasks(const struct target_settings *settings)
{
	return settings->pids.len || settings->tids.len || settings->command;
}

/* Whether the targets lie in cgroups that are known only by their owner, and may come and go. */
static inline bool names_owners(const struct target_settings *settings)
{
	return settings->container || settings->unit || settings->pod;
}

static inline bool filters_cgroups(const struct target_settings *settings)
{
	return settings->cgroup || names_owners(settings);
}

/* Entries in the kernel's maps of files, of their tables and of their runtimes. */
#define MAX_KNOWN_FILES 4096

enum trigger_kind {
	TRIGGER_CLOCK,
	TRIGGER_SOFTWARE,
	TRIGGER_HARDWARE,
	TRIGGER_TRACEPOINT,
	TRIGGER_UPROBE,
	TRIGGER_OFF_CPU,
	TRIGGER_WALL, /* the clock and the waits, as one metric */
};

/* What sets off samples. Each gives the profile one metric. */
struct trigger {
	enum trigger_kind kind;
	const char *name; /* as the user wrote it; the metric's too */
	u64 config;	  /* perf's, for a software or hardware event */
};

enum engine {
	ENGINE_AUTO, /* BPF, where it is safe and allowed */
	ENGINE_BPF,
	ENGINE_PERF,
};

struct sampling_settings {
	VEC(struct trigger) triggers; /* one at least, and at most one that times waits */
	u32 frequency;
	u32 count; /* of events for each sample; 0 for the trigger's default */
	u64 min_block_ns;
	u64 step_ns; /* of the timeline; 0 for none */
	bool wakers;
	u32 max_depth;
	u32 stack_storage; /* 0 to suit the machine */
	enum engine engine;
	bool no_user_stacks, no_kernel_stacks;
	bool frame_pointers_only;
	bool native_frames_only, script_frames_only;
	bool streams_samples; /* each one comes through the buffers, though it is counted too */
};

static inline bool reads_scripts(const struct sampling_settings *sampling)
{
	return !sampling->no_user_stacks && !sampling->native_frames_only;
}

static inline bool times_waits(const struct trigger *trigger)
{
	return trigger->kind == TRIGGER_OFF_CPU || trigger->kind == TRIGGER_WALL;
}

/* Whether it has a perf event on each sampled CPU. */
static inline bool counts_by_cpu(const struct trigger *trigger)
{
	return trigger->kind <= TRIGGER_HARDWARE || trigger->kind == TRIGGER_WALL;
}

static inline bool has_only_clock(const struct sampling_settings *sampling)
{
	return sampling->triggers.len == 1 && sampling->triggers.items[0].kind == TRIGGER_CLOCK;
}

/* With no other event to count, -c is the clock's period in nanoseconds, as in bcc. */
static inline u64 clock_period_ns(const struct sampling_settings *sampling)
{
	return sampling->count && has_only_clock(sampling) ? sampling->count
							   : NS_PER_S / sampling->frequency;
}

struct capture_settings {
	const struct target_settings *target;
	const struct sampling_settings *sampling;
	struct cache *cache; /* or NULL */
	const struct memory_shares *memory;
	/* Of target->cgroup. The descriptor stays open for the run. */
	u64 cgroup_id;
	int cgroup_fd;
};
