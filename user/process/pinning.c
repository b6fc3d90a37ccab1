#include "process/pinning.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/task.h"
#include "files/untrusted_path.h"
#include "process/procfs.h"

#define DELETED " (deleted)"
/* A file's times come from a clock that moves only with the ticks. */
#define FILE_CLOCK_LAG_NS (20 * NS_PER_MS)

struct search {
	struct stalls *stalls;
	const struct code_owner *owner;
	struct wanted_file wanted;
	int file_fd, root_fd;
	struct stat status; /* of the last candidate */
};

static struct route route_to(struct stalls *stalls, int root_fd, const char *path)
{
	return (struct route){ stalls, PINNING_PATIENCE_MS, root_fd, path };
}

static bool try_root(struct root *root, struct inspector *inspector, struct thread_id thread)
{
	root->fd = inspect_link(inspector, thread, "root");
	root->holder = thread.pid;
	root->is_stalled |= root->fd < 0 && errno == ETIMEDOUT;
	return root->fd >= 0;
}

struct root pin_root(const struct code_owner *owner)
{
	struct root root = { -1 };
	u32 pid = owner->thread.pid;

	if (pid != owner->thread.tid && try_root(&root, owner->inspector, owner->thread))
		return root;
	for (size_t i = 0;
	     pid && !try_root(&root, owner->inspector, (struct thread_id){ pid, pid }); i++)
		pid = i < ARRAY_SIZE(owner->ancestors) ? owner->ancestors[i] : 0;
	return root;
}

/* Whom pin_root() would most likely settle on; pid 0 for nobody. */
static struct thread_id nearest_living(const struct code_owner *owner)
{
	struct thread_id thread = owner->thread;

	for (size_t i = 0; thread.pid && !task_lives(thread.pid, UNTIL_REAPED); i++)
		thread.pid = thread.tid =
			i < ARRAY_SIZE(owner->ancestors) ? owner->ancestors[i] : 0;
	return thread;
}

void open_file_links(struct file_links *const *links, size_t count)
{
	struct link_read reads[2 * LINKS_AT_ONCE], *end = reads;
	char names[LINKS_AT_ONCE][64];

	for (size_t i = 0; i < count; i++) {
		struct thread_id living = nearest_living(links[i]->owner);

		links[i]->file_fd = links[i]->root_fd = -1;
		snprintf(names[i], sizeof(names[i]), "map_files/%" PRIx64 "-%" PRIx64,
			 links[i]->mapping->start, links[i]->mapping->end);
		if (!living.pid)
			continue;
		if (living.pid == links[i]->owner->thread.pid)
			*end++ = (struct link_read){ living, names[i], &links[i]->file_fd };
		*end++ = (struct link_read){ living, "root", &links[i]->root_fd };
	}
	if (end > reads)
		inspect_links(links[0]->owner->inspector, reads, end - reads);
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
static bool is_after(u64 time_ns, u64 instant_ns)
{
	return time_ns > instant_ns && time_ns <= realtime_ns();
}

/*
 * Inode numbers are reused at once, and cp -p writes new contents under an old modification time,
 * so only the time of change tells. But deletion changes it too.
 */
static bool is_unchanged_since(const struct stat *status, u64 instant_ns, bool may_be_touched)
{
	u64 changed_ns = timespec_ns(status->st_ctim), modified_ns = timespec_ns(status->st_mtim);

	return !is_after(may_be_touched ? MIN(changed_ns, modified_ns) : changed_ns, instant_ns);
}

/* Whether the candidate is the file, with the contents that the sample ran. */
static bool is_wanted(const struct search *search, bool by_link)
{
	const struct mapped_file *file = search->wanted.mapping.file;
	const struct code_range *seen = search->wanted.seen;
	const struct stat *status = &search->status;
	struct file_identity found = file_identity_of(status);
	u64 sampled_ns = search->wanted.sampled_ns - (seen ? FILE_CLOCK_LAG_NS : 0);
	bool is_deleted = !status->st_nlink;

	if (!S_ISREG(status->st_mode) || !same_inode(found.inode, file->inode))
		return false;
	if (seen && same_version(&found, seen))
		return true;
	/* It has been touched since, or an overlay shows other times than the kernel saw. */
	if (seen && (found.size != seen->size || !same_inode(file->inode, seen->inode)))
		return false;
	if (seen && seen->is_running && by_link)
		return true;
	return is_unchanged_since(status, sampled_ns, is_deleted) &&
	       is_unchanged_since(status, file->mapped_by_ns, by_link);
}

/* Takes @candidate: what one of the kernel's own links leads to, which may be a deleted file. */
static int try_link(struct search *search, int candidate)
{
	AUTO_CLOSE int fd = candidate;

	return fd >= 0 && peek_status(fd, &search->status) && is_wanted(search, true) ? take_fd(&fd)
										      : -1;
}

static int try_path(struct search *search, int root_fd)
{
	struct route route = route_to(search->stalls, root_fd, search->wanted.mapping.file->path);
	AUTO_CLOSE int fd = pin_untrusted_path(route, S_IFREG, &search->status);

	return fd >= 0 && is_wanted(search, false) ? take_fd(&fd) : -1;
}

static int try_every_way(struct search *search)
{
	const struct code_owner *owner = search->owner;
	int fd = try_link(search, fcntl(search->wanted.held_fd, F_DUPFD_CLOEXEC, 0));

	if (fd < 0)
		fd = try_link(search, fcntl(search->file_fd, F_DUPFD_CLOEXEC, 0));
	if (fd < 0 && search->root_fd >= 0)
		fd = try_path(search, search->root_fd);
	if (fd < 0) /* /proc gives the paths of a chroot as we see them */
		fd = try_path(search, -1);
	if (fd < 0) /* unlike map_files, this needs no CAP_CHECKPOINT_RESTORE */
		fd = try_link(search, inspect_link(owner->inspector, owner->thread, "exe"));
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
static const char *path_within(int root_fd, const char *path)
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

/* Takes @fd, and *@root_fd if it is needed. */
static struct binary describe_file(const char *path, const struct stat *status, int fd,
				   int *root_fd)
{
	struct binary binary = { .kind = BINARY_ELF,
				 .identity = file_identity_of(status),
				 .fd = fd };

	binary.root_fd = *root_fd < 0 || is_our_root(*root_fd) ? -1 : take_fd(root_fd);
	binary.path = must_strdup(binary.root_fd < 0 ? path : path_within(binary.root_fd, path));
	return binary;
}

static struct binary describe_result(struct search *search, int fd)
{
	const struct mapped_file *file = search->wanted.mapping.file;
	const struct code_range *seen = search->wanted.seen;
	AUTO_FREE char *path = path_before_deletion(file ? file->path : "");

	if (fd >= 0)
		return describe_file(path, &search->status, fd, &search->root_fd);
	if (!file || (seen && !same_inode(file->inode, seen->inode)))
		return missing_binary("", 0);
	return missing_binary(path, file->inode);
}

struct binary reach_file(struct stalls *stalls, const struct file_links *links,
			 const struct wanted_file *wanted)
{
	const struct code_owner *owner = links->owner;
	const struct mapped_file *guess = wanted->mapping.file;
	const struct code_range *seen = wanted->seen;
	struct address_space *present = NULL;
	struct search search = { stalls, owner, *wanted, links->file_fd,
				 links->root_fd >= 0 ? links->root_fd : pin_root(owner).fd };
	int fd = guess ? try_every_way(&search) : -1;
	struct binary binary;

	/* What the kernel saw tells whether the present mapping is still the same. */
	if (fd < 0 && seen && (!guess || !same_inode(guess->inode, seen->inode)))
		present = procfs_read_maps(owner->inspector, owner->thread);
	if (present) {
		search.wanted.mapping.file =
			file_at(address_space_find(present, seen->start), seen);
		fd = search.wanted.mapping.file ? try_every_way(&search) : -1;
	}
	binary = describe_result(&search, fd);
	close_fd(&search.file_fd);
	close_fd(&search.root_fd);
	address_space_put(present);
	return binary;
}

struct binary *pin_mapping(struct binaries *binaries, const struct code_owner *owner,
			   const struct mapping *mapping)
{
	struct wanted_file wanted = { *mapping, .sampled_ns = realtime_ns(), .held_fd = -1 };
	struct file_links links = { owner, mapping };

	if (!mapping->file->inode)
		return binaries_vdso(binaries);
	open_file_links(&(struct file_links *){ &links }, 1);
	return binaries_adopt(binaries, reach_file(&binaries->pool->stalls, &links, &wanted));
}

struct binary *pin_path(struct binaries *binaries, const struct code_owner *owner, const char *path)
{
	AUTO_CLOSE int root_fd = *path == '/' && owner->thread.pid
					 ? inspect_link(owner->inspector, owner->thread, "root")
					 : -1;
	struct route route = route_to(&binaries->pool->stalls, root_fd, path);
	struct stat status;
	AUTO_CLOSE int fd = root_fd < 0 ? -1 : pin_untrusted_path(route, S_IFREG, &status);
	char link[32], resolved[PATH_MAX] = "";

	if (fd < 0) {
		close_fd(&root_fd);
		fd = open(path, O_PATH | O_CLOEXEC);
	}
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fd < 0 || !peek_status(fd, &status) || !S_ISREG(status.st_mode) ||
	    readlink(link, resolved, sizeof(resolved) - 1) < 0)
		return NULL;
	return binaries_adopt(binaries, describe_file(resolved, &status, take_fd(&fd), &root_fd));
}
