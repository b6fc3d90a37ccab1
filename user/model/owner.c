#include "model/owner.h"

#include "model/cgroup_owner.h"

const struct root_facts *root_facts(enum view_root root)
{
	static const struct root_facts facts[] = {
		[ROOT_COMM] = { "comm", "PROCESS", "Processes" },
		[ROOT_PID] = { "pid", "PROCESS", "Processes" },
		[ROOT_TID] = { "tid", "THREAD", "Threads" },
		[ROOT_PROCESS] = { "process", "PROCESS", "Processes" },
		[ROOT_CGROUP] = { "cgroup", "CGROUP", "Cgroups" },
		[ROOT_CONTAINER] = { "container", "CONTAINER", "Containers" },
		[ROOT_UNIT] = { "unit", "UNIT", "Units" },
		[ROOT_POD] = { "pod", "POD", "Pods" },
		[ROOT_BCC] = { NULL, "PROCESS", "Processes" },
	};

	return &facts[root];
}

static char *copy_of(const struct profile *profile, string_id id)
{
	return id ? must_strdup(profile_string(profile, id)) : NULL;
}

static char *pod_name(const struct profile *profile, const struct task *task)
{
	return task->pod ? must_asprintf("%s/%s", profile_string(profile, task->namespace),
					 profile_string(profile, task->pod))
			 : NULL;
}

static char *container_name(const struct profile *profile, const struct task *task)
{
	AUTO_FREE char *pod = pod_name(profile, task);
	char *id;

	if (pod && task->container)
		return must_asprintf("%s/%s", pod, profile_string(profile, task->container));
	id = cgroup_container_id(profile_string(profile, task->cgroup));
	if (id)
		id[SHORT_CONTAINER_ID] = '\0';
	return id;
}

char *owner_name(const struct profile *profile, const struct task *task, enum view_root root)
{
	switch (root) {
	case ROOT_TID:
		return copy_of(profile, task->comm);
	case ROOT_CGROUP:
		return copy_of(profile, task->cgroup);
	case ROOT_CONTAINER:
		return container_name(profile, task);
	case ROOT_UNIT:
		return cgroup_systemd_unit(profile_string(profile, task->cgroup));
	case ROOT_POD:
		return pod_name(profile, task);
	default:
		return copy_of(profile, task->process ?: task->comm);
	}
}
