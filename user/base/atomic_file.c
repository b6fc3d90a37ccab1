#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/io.h"

#define MAX_LINKS 40 /* as in the kernel */

struct destination {
	char *path; /* for messages */
	int fd;
	int write_errno;
	bool only_pins_fifo;
	int folder;
	char *name;	 /* in the folder; NULL when writing in place */
	char *temporary; /* the name that the file has meanwhile, if any */
	bool must_be_new;
	enum missing_folders missing;
};

static struct error *failure(const struct destination *to, int code)
{
	const char *cure = "choose another path";

	if (code == ENOSPC || code == EDQUOT)
		cure = "free some space, or write elsewhere";
	else if (code == ENOENT)
		cure = "create its folder, or choose another path";
	else if (code == EISDIR)
		cure = "name a file in it";
	return error_new("cannot write %s: %s; %s", to->path, strerror(code), cure);
}

/* The id in SUDO_UID or SUDO_GID. -1, which chown() takes as "leave it", if not under sudo. */
static u32 sudo_id(const char *variable)
{
	const char *text = geteuid() == 0 ? getenv(variable) : NULL;
	struct cursor digits = cursor_over(text, text ? strlen(text) : 0);
	u64 id = cursor_number(&digits, 10);

	return digits.failed || cursor_left(&digits) || id > UINT32_MAX ? UINT32_MAX : (u32)id;
}

static bool is_trusted(uid_t owner)
{
	return owner == 0 || owner == geteuid() || owner == sudo_id("SUDO_UID");
}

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
		return failure(to, errno);
	return (fcntl(to->fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? failure(to, EBADF) : NULL;
}

static bool enter_folder(struct destination *to, const char *name, int flags)
{
	int folder = openat(to->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (folder < 0)
		return false;
	close_fd(&to->folder);
	to->folder = folder;
	return true;
}

/* Links in /proc lead to open files, which their text need not name. */
static bool is_in_proc(int fd)
{
	struct statfs filesystem;

	return !fstatfs(fd, &filesystem) && filesystem.f_type == PROC_SUPER_MAGIC;
}

/* Replaces *@path with the text of @link, followed by @rest. */
static bool splice_link(char **path, int link, const char *rest)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));
	char *spliced;

	if (length < 0)
		return false;
	spliced = must_asprintf("%.*s%s", (int)length, target, rest);
	free(*path);
	*path = spliced;
	return true;
}

static int pin_entry(const struct destination *to)
{
	return openat(to->folder, to->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static int make_folder(const struct destination *to)
{
	bool for_user = to->missing == MISSING_MAKE_FOR_USER;
	AUTO_CLOSE int fd = -1;

	if (mkdirat(to->folder, to->name, for_user ? ACCESSPERMS : S_IRWXU))
		return errno == EEXIST ? pin_entry(to) : -1;
	fd = openat(to->folder, to->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && for_user &&
	    fchownat(fd, "", sudo_id("SUDO_UID"), sudo_id("SUDO_GID"), AT_EMPTY_PATH) &&
	    errno == EDQUOT)
		return -1;
	return take_fd(&fd);
}

/*
 * Finds the folder and the name, and fills @found with what is there: zeroes if nothing, and a
 * link only in /proc. It goes by descriptors, so that a link cannot change once it is checked.
 */
static struct error *resolve(struct destination *to, const char *wanted, struct stat *found)
{
	AUTO_FREE char *path = must_strdup(wanted);
	const char *rest = path;

	to->folder = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	for (int links = 0; links <= MAX_LINKS;) {
		AUTO_CLOSE int entry = -1;
		size_t length;
		bool is_link;

		if (rest == path && *rest == '/' && !enter_folder(to, "/", 0))
			return failure(to, errno);
		rest += strspn(rest, "/");
		length = strcspn(rest, "/");
		if (!length)
			return failure(to, EISDIR);
		free(to->name);
		to->name = must_asprintf("%.*s", (int)length, rest);
		rest += length;

		*found = (struct stat){ 0 };
		entry = pin_entry(to);
		if (entry < 0 && errno == ENOENT && *rest && to->missing != MISSING_FAIL)
			entry = make_folder(to);
		if (entry < 0 || fstat(entry, found))
			return errno == ENOENT && !*rest ? NULL : failure(to, errno);
		if (to->must_be_new && !*rest)
			return failure(to, EEXIST);
		is_link = S_ISLNK(found->st_mode);
		if (is_link && !is_trusted(found->st_uid))
			return error_new(
				"cannot write %s: the symbolic link '%s' belongs to another "
				"user (uid %u); give the real path",
				to->path, to->name, found->st_uid);
		if (is_link && !is_in_proc(entry)) {
			if (!splice_link(&path, entry, rest))
				return failure(to, errno);
			rest = path;
			links++;
		} else if (!*rest) {
			return NULL;
		} else if (!enter_folder(to, to->name, is_link ? 0 : O_NOFOLLOW)) {
			return failure(to, errno);
		}
	}
	return failure(to, ELOOP);
}

/* Like the kernel's fs.protected_fifos, which covers only an open() that may create. */
static bool is_planted_fifo(const struct destination *to, const struct stat *found)
{
	struct stat folder;

	return S_ISFIFO(found->st_mode) && !is_trusted(found->st_uid) &&
	       (fstat(to->folder, &folder) || (folder.st_mode & S_IWOTH));
}

static struct error *open_in_place(struct destination *to, const struct stat *found)
{
	int flags = S_ISLNK(found->st_mode) ? O_APPEND : O_NOFOLLOW;
	AUTO_FREE char *name = to->name;
	struct stat opened;

	to->name = NULL;
	if (is_planted_fifo(to, found))
		return error_new("cannot write %s: the FIFO belongs to another user (uid %u), in a "
				 "folder that anyone can write; choose another path",
				 to->path, found->st_uid);
	if (to->only_pins_fifo && S_ISFIFO(found->st_mode)) {
		if (faccessat(to->folder, name, W_OK, AT_EACCESS))
			return failure(to, errno);
		flags |= O_PATH;
	}
	to->fd = openat(to->folder, name, O_WRONLY | O_NOCTTY | O_CLOEXEC | flags);
	if (to->fd < 0 || fstat(to->fd, &opened))
		return failure(to, errno);
	if (!S_ISLNK(found->st_mode) && opened.st_ino != found->st_ino)
		return failure(to, ESTALE);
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

	if (faccessat(to->folder, to->name, W_OK, AT_EACCESS))
		return failure(to, errno);
	if (!statx(to->folder, to->name, AT_SYMLINK_NOFOLLOW, 0, &old) &&
	    (old.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return error_new("cannot replace %s: it is a mount point; mount its folder instead",
				 to->path);
	return NULL;
}

static struct error *open_replacement(struct destination *to, const struct stat *old)
{
	/* A file that a stranger put there does not decide who may read ours. */
	bool inherits = old->st_mode && is_trusted(old->st_uid);
	mode_t mode = inherits ? old->st_mode & ACCESSPERMS : DEFFILEMODE;
	uid_t owner = inherits ? old->st_uid : sudo_id("SUDO_UID");
	gid_t group = inherits ? old->st_gid : sudo_id("SUDO_GID");

	if (old->st_mode)
		TRY(check_replaceable(to));
	/* It takes /proc to give a name to such a file, and not every filesystem has them. */
	if (!access("/proc/self/fd", X_OK))
		to->fd = openat(to->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (to->fd < 0) {
		AUTO_FREE char *name = temporary_name();

		to->fd = openat(to->folder, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
		if (to->fd < 0)
			return failure(to, errno);
		to->temporary = must_strdup(name);
	}
	/* Some filesystems have neither modes nor owners. The file is worth having all the same. */
	if (inherits)
		fchmod(to->fd, mode);
	if (fchown(to->fd, owner, group) && errno == EDQUOT)
		return failure(to, errno);
	return NULL;
}

static struct error *open_destination(struct destination *to, const char *path)
{
	int fd = named_descriptor(path);
	struct stat found = { 0 };

	to->path = must_strdup(fd == STDOUT_FILENO ? "to stdout" : path);
	if (fd >= 0)
		return open_descriptor(to, fd);
	TRY(resolve(to, path, &found));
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

	to->fd = to->folder = -1;
	to->must_be_new = must_be_new;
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

	return !linkat(AT_FDCWD, self, to->folder, name, AT_SYMLINK_FOLLOW);
}

static struct error *publish(struct destination *to)
{
	/* A link cannot replace a file, so that takes a second name and a rename. */
	if (!to->temporary) {
		AUTO_FREE char *name = temporary_name();

		if (link_as(to, to->name))
			return NULL;
		if (errno != EEXIST || to->must_be_new || !link_as(to, name))
			return failure(to, errno);
		to->temporary = must_strdup(name);
	}
	/* NFS has no RENAME_NOREPLACE, and FAT no links. The temporary name goes at _deinit. */
	if (to->must_be_new && !linkat(to->folder, to->temporary, to->folder, to->name, 0))
		return NULL;
	if (renameat2(to->folder, to->temporary, to->folder, to->name,
		      to->must_be_new ? RENAME_NOREPLACE : 0))
		return failure(to, errno);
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
		return to->write_errno == EPIPE ? NULL : failure(to, to->write_errno);
	if (!to->name)
		return NULL;
	/* Network filesystems report a full disk only now. */
	if (fdatasync(to->fd) && errno != EINVAL)
		return failure(to, errno);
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
		unlinkat(to->folder, to->temporary, 0);
	close_fd(&to->fd);
	close_fd(&to->folder);
	free(to->path);
	free(to->name);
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

	to->fd = to->folder = -1;
	to->only_pins_fifo = true;
	TRY(open_destination(to, path));
	if (to->name)
		TRY(publish(to));
	*fd = take_fd(&to->fd);
	return NULL;
}

struct error *folder_open(int *fd, const char *path, enum missing_folders missing)
{
	struct destination *to = must_calloc(1, sizeof(*to));
	CLEANUP(atomic_file_deinit) struct atomic_file file = { .destination = to };
	AUTO_FREE char *inside = must_asprintf("%s/.", path);
	struct stat found;

	*to = (struct destination){ must_strdup(path), .fd = -1, .folder = -1, .missing = missing };
	if (!*path)
		return failure(to, ENOENT);
	TRY(resolve(to, inside, &found));
	*fd = take_fd(&to->folder);
	return NULL;
}
