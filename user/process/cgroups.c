#include "process/cgroups.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/prefix.h"
#include "base/vec.h"

#define MAX_REMEMBERED 4096
#define FILEID_KERNFS  0xfe

struct known_cgroup {
	u64 id;
	const char *path;
};

static char *find_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;
	char *found = NULL;

	if (!mounts)
		return NULL;
	while (!found && (entry = getmntent(mounts)))
		if (!strcmp(entry->mnt_type, "cgroup2"))
			found = must_strdup(entry->mnt_dir);
	endmntent(mounts);
	return found;
}

void cgroups_init(struct cgroups *cgroups)
{
	*cgroups = (struct cgroups){ find_mount(), TABLE_OF(struct known_cgroup, path) };
}

void cgroups_deinit(struct cgroups *cgroups)
{
	free(cgroups->mount);
	table_deinit(&cgroups->paths);
	arena_deinit(&cgroups->text);
}

/* A cgroup's id is its file handle. Opening one takes CAP_DAC_READ_SEARCH. */
static bool find_by_handle(const char *mount, u64 id, char *path)
{
	AUTO_FREE struct file_handle *handle = must_calloc(1, sizeof(*handle) + sizeof(id));
	AUTO_CLOSE int mount_fd = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC), fd = -1;
	char link[32];
	ssize_t length;

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));
	fd = open_by_handle_at(mount_fd, handle, O_PATH | O_CLOEXEC);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, path, PATH_MAX - 1);
	path[MAX(length, 0)] = '\0';
	return starts_with(path, mount);
}

/* The id is also its inode's number. Extends @path, a folder, to the cgroup if it is below. */
static bool find_by_search(u64 id, char *path)
{
	size_t length = strlen(path);
	DIR *folder = opendir(path);
	const struct dirent *entry;
	bool found = false;

	while (folder && !found && (entry = readdir(folder))) {
		path[length] = '\0';
		if (!strcmp(entry->d_name, "."))
			found = entry->d_ino == id;
		else if (entry->d_type == DT_DIR && strcmp(entry->d_name, "..") != 0 &&
			 (size_t)snprintf(path + length, PATH_MAX - length, "/%s", entry->d_name) <
				 PATH_MAX - length)
			found = find_by_search(id, path);
	}
	if (folder)
		closedir(folder);
	return found;
}

static const char *look_up(struct cgroups *cgroups, u64 id)
{
	char path[PATH_MAX];
	const char *below;

	if (!cgroups->mount || !id)
		return "";
	if (!find_by_handle(cgroups->mount, id, path)) {
		snprintf(path, sizeof(path), "%s", cgroups->mount);
		if (!find_by_search(id, path))
			return "";
	}
	below = path + strlen(cgroups->mount);
	return arena_strdup(&cgroups->text, *below ? below : "/");
}

const char *cgroups_path(struct cgroups *cgroups, u64 id)
{
	struct known_cgroup *known;

	if (cgroups->paths.len >= MAX_REMEMBERED) {
		table_deinit(&cgroups->paths);
		arena_deinit(&cgroups->text);
	}
	known = table_insert(&cgroups->paths, &id, NULL);
	if (!known->path)
		known->path = look_up(cgroups, id);
	return known->path;
}

static u64 id_of_folder(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statfs file_system;
	struct stat status;

	if (fd < 0 || fstatfs(fd, &file_system) || file_system.f_type != CGROUP2_SUPER_MAGIC ||
	    fstat(fd, &status))
		return 0;
	return status.st_ino;
}

struct error *cgroups_find(const struct cgroups *cgroups, const char *path, u64 *id)
{
	AUTO_FREE char *below_mount = NULL;

	*id = id_of_folder(path);
	if (*id)
		return NULL;
	if (!cgroups->mount)
		return error_new("cgroup v2 is not mounted, so %s is no cgroup; mount it first",
				 path);
	below_mount = must_asprintf("%s/%s", cgroups->mount, path);
	*id = id_of_folder(below_mount);
	if (*id)
		return NULL;
	return error_new("%s is not a cgroup v2 folder; give one below %s", path, cgroups->mount);
}
