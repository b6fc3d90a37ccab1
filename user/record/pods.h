/*
 * The names of Kubernetes pods and their containers, with no call to an API. A cgroup's path has
 * the pod's UID and the container's ID, and the kubelet puts each beside its names in a folder of
 * logs:
 *
 *   /var/log/pods/NAMESPACE_POD_UID/
 *   /var/log/containers/POD_NAMESPACE_CONTAINER-ID.log
 */
#pragma once

#include "model/profile.h"

struct pods {
	const char *root; /* that has those folders, once they are found: ours, or the node's */
	struct table by_id;
	u64 listed_ns;
	bool has_warned;
};

void pods_init(struct pods *pods);
void pods_deinit(struct pods *pods);

/* Call it now and then, since a pod's folders go with it. False if there are none. */
bool pods_refresh(struct pods *pods);

void pods_label_task(const struct pods *pods, struct profile *profile, struct task *task);
/* Gives a finished profile's tasks their names, and forgets the pods that went before it began. */
void pods_label(struct pods *pods, struct profile *profile);

#define NO_POD_FOLDERS                                                                         \
	"pods have no names, as the kubelet's /var/log/pods is out of reach; mount it there, " \
	"with /var/log/containers, or share the node's PID namespace"
