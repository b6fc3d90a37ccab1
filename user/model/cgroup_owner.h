/* Whose a cgroup is, as far as its path tells. Each returns a string to free, or NULL. */
#pragma once

#define CONTAINER_ID_LENGTH 64
/* As Docker and Podman show it. */
#define SHORT_CONTAINER_ID 12

/* Of the innermost container: Docker, containerd, CRI-O or Podman, with either cgroup driver. */
char *cgroup_container_id(const char *path);
/* The innermost service or scope, like "nginx.service". A slice only groups those. */
char *cgroup_systemd_unit(const char *path);
/* Of the innermost pod of Kubernetes, with either driver. */
char *cgroup_pod_uid(const char *path);
