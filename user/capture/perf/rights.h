/* What the perf engine can do on this machine, for this user. */
#pragma once

#include "base/error.h"
#include "capture/settings.h"

struct perf_rights {
	bool every_task; /* or else only the user's own, each with events of its own */
	bool kernel;	 /* or else a thread is sampled only while it runs its own code */
	bool cgroups;	 /* perf knows those of cgroup v2 */
};

/* Fails if we may not even sample ourselves. */
struct error *find_perf_rights(struct perf_rights *rights);

/* Refuses what it cannot do, by name. @obstacle, unless it is NULL, says why BPF cannot either. */
struct error *check_perf_engine(const struct capture_settings *settings, struct perf_rights *rights,
				const struct error *obstacle);

/* "it copies each stack...". The caller frees it. */
char *describe_perf_costs(const struct perf_rights *rights);
/* "using the perf engine, as...", with those. */
char *describe_perf_engine(const struct perf_rights *rights, const struct error *obstacle);
