#include "capture/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <mntent.h>
#include <stdio.h>

#include "base/io.h"
#include "base/near_names.h"

/* NULL if there is none. *@refused tells if one was closed to us. */
static char *find_events_folder(bool *refused)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;
	char *folder = NULL;

	if (!mounts)
		return NULL;
	while (!folder && (entry = getmntent(mounts))) {
		bool is_debugfs = !strcmp(entry->mnt_type, "debugfs");
		AUTO_FREE char *path = NULL;

		if (!is_debugfs && strcmp(entry->mnt_type, "tracefs") != 0)
			continue;
		path = must_asprintf("%s%s/events", entry->mnt_dir, is_debugfs ? "/tracing" : "");
		if (!faccessat(AT_FDCWD, path, X_OK, AT_EACCESS))
			folder = must_strdup(path);
		else
			*refused |= errno == EACCES;
	}
	endmntent(mounts);
	return folder;
}

static struct error *explain_absence(const char *folder, const char *group, const char *name)
{
	AUTO_FREE char *wanted = must_asprintf("%s:%s", group, name), *list = NULL;
	AUTO_FREE char *pattern = must_asprintf("%s/*/*/id", folder);
	CLEANUP(near_names_deinit) struct near_names whole = { wanted }, in_part = { name };
	glob_t ids = { 0 };

	glob(pattern, 0, NULL, &ids);
	for (size_t i = 0; i < ids.gl_pathc; i++) {
		char *tracepoint = ids.gl_pathv[i] + strlen(folder) + 1;

		*strrchr(tracepoint, '/') = '\0';
		*strchrnul(tracepoint, '/') = ':';
		near_names_offer(&whole, tracepoint);
		near_names_offer(&in_part, tracepoint);
	}
	globfree(&ids);
	list = near_names_list(&whole) ?: near_names_list(&in_part);
	if (list)
		return error_new("the kernel has no such tracepoint; try %s", list);
	return error_new("the kernel has no such tracepoint; %s has a folder for each", folder);
}

struct error *tracefs_find_events(char **folder)
{
	bool refused = false;

	*folder = find_events_folder(&refused);
	if (*folder)
		return NULL;
	if (refused)
		return error_new("tracefs may not be read by this user; run as root");
	return error_new("tracefs is not mounted; run mount -t tracefs nodev /sys/kernel/tracing");
}

struct error *tracefs_find(const char *group, const char *name, u64 *id)
{
	AUTO_FREE char *folder = NULL, *path = NULL;
	AUTO_BYTES byte_vec text = { 0 };

	TRY(tracefs_find_events(&folder));
	path = must_asprintf("%s/%s/%s/id", folder, group, name);
	if (read_file_at(AT_FDCWD, path, &text, MIB)) {
		*id = strtoull((const char *)text.items, NULL, 10);
		return NULL;
	}
	if (errno == ENOENT || errno == ENOTDIR)
		return explain_absence(folder, group, name);
	return error_new("cannot read %s: %m; run as root", path);
}
