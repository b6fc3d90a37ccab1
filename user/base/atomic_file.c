#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/write_path.h"

struct destination {
	struct write_path at; /* without a name when writing in place */
	int fd;
	int write_errno;
	bool only_pins_fifo;
	char *temporary; /* the name that the file has meanwhile, if any */
};

/* The descriptor of ours that @path names, or -1. Opening it anew would lose its offset. */
static int named_descriptor(const char *path)
{
	struct cursor text = cursor_over(path, strlen(path));
	u64 fd;

	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	if (!cursor_accept(&text, "/dev/fd/") && !cursor_accept(&text, "/proc/self/fd/"))
		return -1;
	fd = cursor_number(&text, 10);
	return text.failed || cursor_left(&text) || fd > INT_MAX ? -1 : (int)fd;
}

static struct error *open_descriptor(struct destination *to, int fd)
{
	to->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (to->fd < 0)
		return write_failure(&to->at, errno);
	return (fcntl(to->fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? write_failure(&to->at, EBADF)
								: NULL;
}

/* Like the kernel's fs.protected_fifos, which covers only an open() that may create. */
static bool is_planted_fifo(const struct destination *to, const struct stat *found)
{
	struct stat folder;

	return S_ISFIFO(found->st_mode) && !is_trusted_owner(found->st_uid) &&
	       (fstat(to->at.folder, &folder) || (folder.st_mode & S_IWOTH));
}

static struct error *open_in_place(struct destination *to, const struct stat *found)
{
	int flags = S_ISLNK(found->st_mode) ? O_APPEND : O_NOFOLLOW;
	AUTO_FREE char *name = to->at.name;
	struct stat opened;

	to->at.name = NULL;
	if (is_planted_fifo(to, found))
		return error_new("cannot write %s: the FIFO belongs to another user (uid %u), in a "
				 "folder that anyone can write; choose another path",
				 to->at.shown, found->st_uid);
	if (to->only_pins_fifo && S_ISFIFO(found->st_mode)) {
		if (faccessat(to->at.folder, name, W_OK, AT_EACCESS))
			return write_failure(&to->at, errno);
		flags |= O_PATH;
	}
	to->fd = openat(to->at.folder, name, O_WRONLY | O_NOCTTY | O_CLOEXEC | flags);
	if (to->fd < 0 || fstat(to->fd, &opened))
		return write_failure(&to->at, errno);
	if (!S_ISLNK(found->st_mode) && opened.st_ino != found->st_ino)
		return write_failure(&to->at, ESTALE);
	return NULL;
}

static char *temporary_name(void)
{
	return must_asprintf(".profile-%d-%" PRIx64 ".tmp", getpid(), monotonic_ns());
}

/* Says now what the commit would run into after the whole run. */
static struct error *check_replaceable(const struct destination *to)
{
	struct statx old;

	if (faccessat(to->at.folder, to->at.name, W_OK, AT_EACCESS))
		return write_failure(&to->at, errno);
	if (!statx(to->at.folder, to->at.name, AT_SYMLINK_NOFOLLOW, 0, &old) &&
	    (old.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return error_new("cannot replace %s: it is a mount point; mount its folder instead",
				 to->at.shown);
	return NULL;
}

static struct error *open_replacement(struct destination *to, const struct stat *old)
{
	/* A file that a stranger put there does not decide who may read ours. */
	bool inherits = old->st_mode && is_trusted_owner(old->st_uid);
	mode_t mode = inherits ? old->st_mode & ACCESSPERMS : DEFFILEMODE;
	uid_t owner = inherits ? old->st_uid : sudo_id("SUDO_UID");
	gid_t group = inherits ? old->st_gid : sudo_id("SUDO_GID");

	if (old->st_mode)
		TRY(check_replaceable(to));
	/* It takes /proc to give a name to such a file, and not every filesystem has them. */
	if (!access("/proc/self/fd", X_OK))
		to->fd = openat(to->at.folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (to->fd < 0) {
		AUTO_FREE char *name = temporary_name();

		to->fd = openat(to->at.folder, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
		if (to->fd < 0)
			return write_failure(&to->at, errno);
		to->temporary = must_strdup(name);
	}
	/* Some filesystems have neither modes nor owners. The file is worth having all the same. */
	if (inherits)
		fchmod(to->fd, mode);
	if (fchown(to->fd, owner, group) && errno == EDQUOT)
		return write_failure(&to->at, errno);
	return NULL;
}

static struct error *open_destination(struct destination *to, const char *path)
{
	int fd = named_descriptor(path);
	struct stat found = { 0 };

	to->at.shown = must_strdup(fd == STDOUT_FILENO ? "to stdout" : path);
	if (fd >= 0)
		return open_descriptor(to, fd);
	TRY(write_path_resolve(&to->at, path, &found));
	if (found.st_mode && !S_ISREG(found.st_mode))
		return open_in_place(to, &found);
	return open_replacement(to, &found);
}

/* stdio remembers that a write failed, but not why. */
static ssize_t write_stream(void *cookie, const char *data, size_t size)
{
	struct destination *to = cookie;

	if (!to->write_errno && !write_all(to->fd, data, size))
		to->write_errno = errno;
	return to->write_errno ? 0 : (ssize_t)size;
}

static struct error *open_file(struct atomic_file *file, const char *path, bool must_be_new)
{
	struct destination *to = must_calloc(1, sizeof(*to));
	struct error *error;

	to->fd = to->at.folder = -1;
	to->at.must_be_new = must_be_new;
	*file = (struct atomic_file){ .destination = to };
	error = open_destination(to, path);
	if (error) {
		atomic_file_deinit(file);
		return error;
	}
	file->stream = fopencookie(to, "w", (cookie_io_functions_t){ .write = write_stream });
	if (!file->stream)
		out_of_memory();
	return NULL;
}

struct error *atomic_file_open(struct atomic_file *file, const char *path)
{
	return open_file(file, path, false);
}

struct error *atomic_file_open_new(struct atomic_file *file, const char *path)
{
	return open_file(file, path, true);
}

static bool link_as(const struct destination *to, const char *name)
{
	AUTO_FREE char *self = must_asprintf("/proc/self/fd/%d", to->fd);

	return !linkat(AT_FDCWD, self, to->at.folder, name, AT_SYMLINK_FOLLOW);
}

static struct error *publish(struct destination *to)
{
	/* A link cannot replace a file, so that takes a second name and a rename. */
	if (!to->temporary) {
		AUTO_FREE char *name = temporary_name();

		if (link_as(to, to->at.name))
			return NULL;
		if (errno != EEXIST || to->at.must_be_new || !link_as(to, name))
			return write_failure(&to->at, errno);
		to->temporary = must_strdup(name);
	}
	/* NFS has no RENAME_NOREPLACE, and FAT no links. The temporary name goes at _deinit. */
	if (to->at.must_be_new &&
	    !linkat(to->at.folder, to->temporary, to->at.folder, to->at.name, 0))
		return NULL;
	if (renameat2(to->at.folder, to->temporary, to->at.folder, to->at.name,
		      to->at.must_be_new ? RENAME_NOREPLACE : 0))
		return write_failure(&to->at, errno);
	free(to->temporary);
	to->temporary = NULL;
	return NULL;
}

struct error *atomic_file_commit(struct atomic_file *file)
{
	struct destination *to = file->destination;

	fclose(file->stream);
	file->stream = NULL;
	if (to->write_errno)
		return to->write_errno == EPIPE ? NULL : write_failure(&to->at, to->write_errno);
	if (!to->at.name)
		return NULL;
	/* Network filesystems report a full disk only now. */
	if (fdatasync(to->fd) && errno != EINVAL)
		return write_failure(&to->at, errno);
	return publish(to);
}

void atomic_file_deinit(struct atomic_file *file)
{
	struct destination *to = file->destination;

	if (!to)
		return;
	to->write_errno = ECANCELED; /* so that closing writes nothing */
	if (file->stream)
		fclose(file->stream);
	if (to->temporary)
		unlinkat(to->at.folder, to->temporary, 0);
	close_fd(&to->fd);
	write_path_deinit(&to->at);
	free(to->temporary);
	free(to);
	*file = (struct atomic_file){ 0 };
}

int atomic_file_fd(const struct atomic_file *file)
{
	return file->destination->fd;
}

struct error *growing_file_open(int *fd, const char *path)
{
	struct destination *to = must_calloc(1, sizeof(*to));
	CLEANUP(atomic_file_deinit) struct atomic_file file = { .destination = to };

	to->fd = to->at.folder = -1;
	to->only_pins_fifo = true;
	TRY(open_destination(to, path));
	if (to->at.name)
		TRY(publish(to));
	*fd = take_fd(&to->fd);
	return NULL;
}
