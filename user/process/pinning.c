#include "process/pinning.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "binary/untrusted_path.h"
#include "process/procfs.h"

#define DELETED	      " (deleted)"
#define MAX_ANCESTORS 8

static struct route route_to(struct binaries *binaries, int root_fd, const char *path)
{
	return (struct route){ &binaries->stalls, READER_PATIENCE_MS, root_fd, path };
}

/* The root of the thread, or failing that, of its nearest ancestor that lives: *@holder. */
static int pin_root(const struct code_owner *owner, u32 *holder)
{
	int fd = procfs_pin(owner->tid, "root");
	u32 pid = owner->pid;

	*holder = pid;
	for (int i = 0; fd < 0 && pid && i < MAX_ANCESTORS; i++) {
		const struct process *process = processes_find(owner->processes, pid);

		*holder = pid;
		fd = procfs_pin(pid, "root");
		pid = process ? process->parent : 0;
	}
	return fd;
}

static bool is_our_root(int fd)
{
	struct statx theirs, ours;

	return !statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID,
		      &theirs) &&
	       !statx(AT_FDCWD, "/", AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &ours) &&
	       theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
}

/* A time that is still to come is from before the clock was set back, and proves nothing. */
static bool is_after_mapping(const struct mapped_file *file, u64 time_ns)
{
	return time_ns > file->mapped_by_ns && time_ns <= realtime_ns();
}

/* Inode numbers are reused at once, so a file written after the mapping was made is another. */
static bool is_mapped_file(const struct mapped_file *file, const struct stat *status)
{
	return S_ISREG(status->st_mode) && same_inode(status->st_ino, file->inode) &&
	       !is_after_mapping(file,
				 MIN(timespec_ns(status->st_mtim), timespec_ns(status->st_ctim)));
}

/* Through one of the kernel's own links, which reach a deleted file too. */
static int pin_by_link(u32 tid, const char *link, const struct mapped_file *file,
		       struct stat *status)
{
	AUTO_CLOSE int fd = procfs_pin(tid, link);

	return fd >= 0 && peek_status(fd, status) && is_mapped_file(file, status) ? take_fd(&fd)
										  : -1;
}

/* Whatever is at a path now may be a copy with an old modification time, as cp -p makes. */
static int pin_by_path(struct binaries *binaries, int root_fd, const struct mapped_file *file,
		       struct stat *status)
{
	AUTO_CLOSE int fd =
		pin_untrusted_path(route_to(binaries, root_fd, file->path), S_IFREG, status);

	if (fd < 0 || is_after_mapping(file, timespec_ns(status->st_ctim)))
		return -1;
	return is_mapped_file(file, status) ? take_fd(&fd) : -1;
}

static int pin_file(struct binaries *binaries, const struct code_owner *owner, int root_fd,
		    const struct mapping *mapping, struct stat *status)
{
	char link[64];
	int fd;

	snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	fd = pin_by_link(owner->tid, link, mapping->file, status);
	if (fd < 0 && root_fd >= 0)
		fd = pin_by_path(binaries, root_fd, mapping->file, status);
	if (fd < 0) /* /proc gives the paths of a chroot as we see them */
		fd = pin_by_path(binaries, -1, mapping->file, status);
	if (fd < 0) /* unlike map_files, this needs no CAP_CHECKPOINT_RESTORE */
		fd = pin_by_link(owner->tid, "exe", mapping->file, status);
	return fd;
}

static char *path_before_deletion(const char *path)
{
	size_t length = strlen(path), suffix = strlen(DELETED);

	if (length > suffix && !strcmp(path + length - suffix, DELETED))
		length -= suffix;
	return must_asprintf("%.*s", (int)length, path);
}

/* /proc gives the paths of a chroot as we see them, but debug files are sought from its root. */
static char *path_within(int root_fd, char *path)
{
	char link[32], root[PATH_MAX];
	/* If it is there, it has just been looked up. */
	AUTO_CLOSE int found = resolve_in_root(root_fd, path, RESOLVE_CACHED);
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", root_fd);
	length = readlink(link, root, sizeof(root));
	if (found >= 0 || length <= 1 || strncmp(path, root, (size_t)length) != 0)
		return path;
	return path[length] == '/' ? path + length : path;
}

/* Takes the descriptors if the file is new. */
static struct binary *adopt(struct binaries *binaries, char *path, const struct stat *status,
			    int *fd, int *root_fd)
{
	struct binary binary = { BINARY_ELF, file_identity_of(status), .path = path };
	struct binary *known = binaries_find(binaries, &binary.identity);

	if (known)
		return known;
	binary.fd = take_fd(fd);
	binary.root_fd = *root_fd < 0 || is_our_root(*root_fd) ? -1 : take_fd(root_fd);
	if (binary.root_fd >= 0)
		binary.path = path_within(binary.root_fd, path);
	return binaries_add(binaries, &binary);
}

static struct binary *find_binary(struct binaries *binaries, const struct code_owner *owner,
				  const struct mapping *mapping)
{
	AUTO_FREE char *path = path_before_deletion(mapping->file->path);
	u32 holder;
	AUTO_CLOSE int root_fd = pin_root(owner, &holder);
	struct stat status;
	AUTO_CLOSE int fd = pin_file(binaries, owner, root_fd, mapping, &status);
	struct file_identity identity;

	if (fd < 0) {
		log_verbose("%s, mapped by pid %u, is gone or out of reach", path, owner->pid);
		return binaries_missing(binaries, path, mapping->file->inode);
	}
	identity = file_identity_of(&status);
	if (!binaries_find(binaries, &identity) && !binaries_have_room(binaries, fd))
		return binaries_missing(binaries, path, mapping->file->inode);
	return adopt(binaries, path, &status, &fd, &root_fd);
}

struct binary *pin_mapping(struct binaries *binaries, const struct code_owner *owner,
			   const struct mapping *mapping)
{
	struct mapped_file *file = mapping->file;

	if (!file->inode)
		return binaries_vdso(binaries);
	if (!file->binary || file->binary->retired) {
		binary_put(file->binary);
		file->binary = binary_get(find_binary(binaries, owner, mapping));
	}
	return file->binary;
}

struct binary *pin_path(struct binaries *binaries, const struct code_owner *owner, const char *path)
{
	AUTO_CLOSE int root_fd = *path == '/' && owner->pid ? procfs_pin(owner->tid, "root") : -1;
	struct stat status;
	AUTO_CLOSE int fd = root_fd < 0 ? -1
					: pin_untrusted_path(route_to(binaries, root_fd, path),
							     S_IFREG, &status);
	char link[32], resolved[PATH_MAX] = "";

	if (fd < 0) {
		close_fd(&root_fd);
		fd = open(path, O_PATH | O_CLOEXEC);
	}
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fd < 0 || !peek_status(fd, &status) || !S_ISREG(status.st_mode) ||
	    readlink(link, resolved, sizeof(resolved) - 1) < 0)
		return NULL;
	return adopt(binaries, resolved, &status, &fd, &root_fd);
}

struct binary *pin_jit(struct binaries *binaries, const struct code_owner *owner, u64 image)
{
	struct binary jit = {
		.kind = BINARY_JIT,
		.identity = { .inode = image },
		.path = "[jit]",
		.fd = -1,
		.jit = { owner->pid, owner->pid },
	};
	struct binary *known = binaries_find(binaries, &jit.identity);
	struct task_status task;
	struct stat status;
	u32 holder;

	if (known)
		return known;
	/* For a process that has gone, an ancestor tells the user and bounds the start. */
	jit.root_fd = pin_root(owner, &holder);
	if (!binaries_have_room(binaries, jit.root_fd)) {
		close_fd(&jit.root_fd);
		return binaries_add(binaries, &jit);
	}
	if (procfs_read_status(holder, &task)) {
		jit.jit.uid = task.uid;
		jit.jit.started_ns = procfs_start_time(holder);
		if (holder == owner->pid)
			jit.jit.own_pid = task.own_pid;
		else if (task.own_pid != task.pid)
			return binaries_add(binaries, &jit); /* its own pid is lost with it */
	}
	jit.fd = pin_untrusted_path(route_to(binaries, jit.root_fd, "/tmp"), S_IFDIR, &status);
	return binaries_add(binaries, &jit);
}
