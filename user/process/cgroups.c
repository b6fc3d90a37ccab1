#include "process/cgroups.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/log.h"
#include "base/prefix.h"
#include "base/vec.h"

#define MAX_REMEMBERED 4096
#define FILEID_KERNFS  0xfe

struct known_cgroup {
	u64 id;
	const char *path;
};

static int open_folder(const char *path, u64 *id)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs file_system;
	struct stat status;

	if (fd < 0 || fstatfs(fd, &file_system) || file_system.f_type != CGROUP2_SUPER_MAGIC ||
	    fstat(fd, &status))
		return -1;
	*id = status.st_ino;
	return take_fd(&fd);
}

/* A cgroup is older than those below it, and so has a lower id. */
static void consider_mount(struct cgroups *cgroups, const char *path)
{
	u64 id;
	AUTO_CLOSE int fd = cgroups_are_whole(cgroups) ? -1 : open_folder(path, &id);

	if (fd < 0 || (cgroups->mount && id >= cgroups->top))
		return;
	free(cgroups->mount);
	cgroups->mount = must_strdup(path);
	cgroups->top = id;
}

void cgroups_init(struct cgroups *cgroups)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;

	*cgroups = (struct cgroups){ .paths = TABLE_OF(struct known_cgroup, path) };
	while (mounts && (entry = getmntent(mounts)))
		if (!strcmp(entry->mnt_type, "cgroup2"))
			consider_mount(cgroups, entry->mnt_dir);
	if (mounts)
		endmntent(mounts);
	consider_mount(cgroups, ROOT_OF_INIT "/sys/fs/cgroup");
	consider_mount(cgroups, ROOT_OF_INIT "/sys/fs/cgroup/unified");
}

void cgroups_deinit(struct cgroups *cgroups)
{
	free(cgroups->mount);
	table_deinit(&cgroups->paths);
	arena_deinit(&cgroups->text);
}

static bool read_path_of(int fd, char *path)
{
	char link[32];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, path, PATH_MAX - 1);
	path[MAX(length, 0)] = '\0';
	return length > 0;
}

/*
 * A cgroup's id is its file handle. Opening one takes CAP_DAC_READ_SEARCH. Returns the part of
 * @path that is below the mount, or NULL.
 */
static const char *find_by_handle(const char *mount, u64 id, char *path)
{
	AUTO_FREE struct file_handle *handle = must_calloc(1, sizeof(*handle) + sizeof(id));
	AUTO_CLOSE int mount_fd = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC), fd = -1;
	char top[PATH_MAX];

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));
	fd = open_by_handle_at(mount_fd, handle, O_PATH | O_CLOEXEC);
	return read_path_of(mount_fd, top) && read_path_of(fd, path) && starts_with(path, top)
		       ? path + strlen(top)
		       : NULL;
}

struct walk {
	cgroup_visitor *visit;
	void *context;
	size_t mount_length;
	bool goes_on;
	char path[PATH_MAX];
};

/* The id is also its inode's number. */
static void walk_below(struct walk *walk)
{
	size_t length = strlen(walk->path), room = PATH_MAX - length;
	DIR *folder = opendir(walk->path);
	const struct dirent *entry;

	while (folder && walk->goes_on && (entry = readdir(folder))) {
		walk->path[length] = '\0';
		if (!strcmp(entry->d_name, "."))
			walk->goes_on = walk->visit(walk->context, entry->d_ino,
						    length > walk->mount_length
							    ? walk->path + walk->mount_length
							    : "/");
		else if (entry->d_type == DT_DIR && strcmp(entry->d_name, "..") != 0 &&
			 (size_t)snprintf(walk->path + length, room, "/%s", entry->d_name) < room)
			walk_below(walk);
	}
	if (folder)
		closedir(folder);
}

void cgroups_walk(const struct cgroups *cgroups, cgroup_visitor *visit, void *context)
{
	struct walk walk = { visit, context, .goes_on = true };

	if (!cgroups->mount)
		return;
	walk.mount_length = snprintf(walk.path, sizeof(walk.path), "%s", cgroups->mount);
	walk_below(&walk);
}

struct search {
	u64 id;
	char *path;
};

static bool keep_if_wanted(void *context, u64 id, const char *path)
{
	struct search *search = context;

	if (id == search->id)
		snprintf(search->path, PATH_MAX, "%s", path);
	return id != search->id;
}

static const char *find_by_search(const struct cgroups *cgroups, u64 id, char *path)
{
	*path = '\0';
	cgroups_walk(cgroups, keep_if_wanted, &(struct search){ id, path });
	return *path ? path : NULL;
}

void cgroups_warn_if_partial(struct cgroups *cgroups)
{
	if (cgroups->mount && !cgroups_are_whole(cgroups) && !cgroups->has_warned)
		log_warning(PARTIAL_CGROUPS);
	cgroups->has_warned = true;
}

static const char *look_up(struct cgroups *cgroups, u64 id)
{
	char path[PATH_MAX];
	const char *below;

	if (!cgroups->mount || !id)
		return "";
	below = find_by_handle(cgroups->mount, id, path) ?: find_by_search(cgroups, id, path);
	if (!below) {
		cgroups_warn_if_partial(cgroups);
		return "";
	}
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

struct error *cgroups_open(const struct cgroups *cgroups, const char *path, int *fd, u64 *id)
{
	AUTO_FREE char *below_mount = NULL;

	*fd = open_folder(path, id);
	if (*fd >= 0)
		return NULL;
	if (!cgroups->mount)
		return error_new("cgroup v2 is not mounted, so %s is no cgroup; mount it first",
				 path);
	below_mount = must_asprintf("%s/%s", cgroups->mount, path);
	*fd = open_folder(below_mount, id);
	if (*fd >= 0)
		return NULL;
	return error_new("%s is not a cgroup v2 folder; give one below %s", path, cgroups->mount);
}
