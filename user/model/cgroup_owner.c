#include "model/cgroup_owner.h"

#include <string.h>

#include "base/memory.h"
#include "base/prefix.h"

#define SHORTEST_POD_UID 32

/* Returns the part of a folder's @name that is wanted, which it may cut to size, or NULL. */
typedef const char *folder_reader(char *name);

static char *read_innermost(const char *path, folder_reader *read_folder)
{
	AUTO_FREE char *copy = must_strdup(path);
	const char *found = NULL;

	for (char *rest = copy; rest;)
		found = read_folder(strsep(&rest, "/")) ?: found;
	return found ? must_strdup(found) : NULL;
}

static bool has_suffix(const char *name, const char *suffix)
{
	const char *dot = strrchr(name, '.');

	return dot && dot != name && !strcmp(dot, suffix);
}

/*
 * The cgroupfs driver names the folder ID or RUNTIME-ID, and the systemd driver RUNTIME-ID.scope.
 * Where the kubelet has the latter and containerd the former, it is POD.slice:RUNTIME:ID.
 */
static const char *read_container_id(char *name)
{
	const char *id;

	if (has_suffix(name, ".scope"))
		*strrchr(name, '.') = '\0';
	/* The monitor of CRI-O and Podman is named after its container, but runs outside it. */
	if (strlen(name) < CONTAINER_ID_LENGTH || strstr(name, "-conmon-"))
		return NULL;
	id = name + strlen(name) - CONTAINER_ID_LENGTH;
	if (id != name && id[-1] != '-' && id[-1] != ':')
		return NULL;
	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH ? id : NULL;
}

/* systemd puts '_' before a name that might clash with one of the kernel's files. */
static const char *read_unit(char *name)
{
	if (!has_suffix(name, ".service") && !has_suffix(name, ".scope"))
		return NULL;
	return name + (*name == '_');
}

/*
 * The cgroupfs driver names the folder podUID, and the systemd driver kubepods-CLASS-podUID.slice,
 * with '_' for each '-'. A static pod's UID is a hash, which has neither.
 */
static const char *read_pod_uid(char *name)
{
	char *uid = strstr(name, "kubepods-") ? strstr(name, "-pod") : NULL;
	size_t length;

	uid = uid ? uid + 1 : name;
	if (!starts_with(uid, "pod"))
		return NULL;
	uid += strlen("pod");
	length = strspn(uid, "0123456789abcdef-_");
	if (length < SHORTEST_POD_UID || (uid[length] && !starts_with(uid + length, ".slice")))
		return NULL;
	uid[length] = '\0';
	for (char *at = uid; (at = strchr(at, '_'));)
		*at = '-';
	return uid;
}

char *cgroup_container_id(const char *path)
{
	return read_innermost(path, read_container_id);
}

char *cgroup_systemd_unit(const char *path)
{
	return read_innermost(path, read_unit);
}

char *cgroup_pod_uid(const char *path)
{
	return read_innermost(path, read_pod_uid);
}
