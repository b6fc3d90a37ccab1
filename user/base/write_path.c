#include "base/write_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/io.h"

#define MAX_LINKS 40 /* as in the kernel */

struct error *write_failure(const struct write_path *to, int code)
{
	const char *cure = "choose another path";

	if (code == ENOSPC || code == EDQUOT)
		cure = "free some space, or write elsewhere";
	else if (code == ENOENT)
		cure = "create its folder, or choose another path";
	else if (code == EISDIR)
		cure = "name a file in it";
	return error_new("cannot write %s: %s; %s", to->shown, strerror(code), cure);
}

u32 sudo_id(const char *variable)
{
	const char *text = geteuid() == 0 ? getenv(variable) : NULL;
	struct cursor digits = cursor_over(text, text ? strlen(text) : 0);
	u64 id = cursor_number(&digits, 10);

	return digits.failed || cursor_left(&digits) || id > UINT32_MAX ? UINT32_MAX : (u32)id;
}

bool is_trusted_owner(uid_t owner)
{
	return owner == 0 || owner == geteuid() || owner == sudo_id("SUDO_UID");
}

static bool enter_folder(struct write_path *to, const char *name, int flags)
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

static int pin_entry(const struct write_path *to)
{
	return openat(to->folder, to->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static int make_folder(const struct write_path *to)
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

/* It goes by descriptors, so that a link cannot change once it is checked. */
struct error *write_path_resolve(struct write_path *to, const char *wanted, struct stat *found)
{
	AUTO_FREE char *path = must_strdup(wanted);
	const char *rest = path;

	to->folder = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	for (int links = 0; links <= MAX_LINKS;) {
		AUTO_CLOSE int entry = -1;
		size_t length;
		bool is_link;

		if (rest == path && *rest == '/' && !enter_folder(to, "/", 0))
			return write_failure(to, errno);
		rest += strspn(rest, "/");
		length = strcspn(rest, "/");
		if (!length)
			return write_failure(to, EISDIR);
		free(to->name);
		to->name = must_asprintf("%.*s", (int)length, rest);
		rest += length;

		*found = (struct stat){ 0 };
		entry = pin_entry(to);
		if (entry < 0 && errno == ENOENT && *rest && to->missing != MISSING_FAIL)
			entry = make_folder(to);
		if (entry < 0 || fstat(entry, found))
			return errno == ENOENT && !*rest ? NULL : write_failure(to, errno);
		if (to->must_be_new && !*rest)
			return write_failure(to, EEXIST);
		is_link = S_ISLNK(found->st_mode);
		if (is_link && !is_trusted_owner(found->st_uid))
			return error_new(
				"cannot write %s: the symbolic link '%s' belongs to another "
				"user (uid %u); give the real path",
				to->shown, to->name, found->st_uid);
		if (is_link && !is_in_proc(entry)) {
			if (!splice_link(&path, entry, rest))
				return write_failure(to, errno);
			rest = path;
			links++;
		} else if (!*rest) {
			return NULL;
		} else if (!enter_folder(to, to->name, is_link ? 0 : O_NOFOLLOW)) {
			return write_failure(to, errno);
		}
	}
	return write_failure(to, ELOOP);
}

void write_path_deinit(struct write_path *to)
{
	close_fd(&to->folder);
	free(to->shown);
	free(to->name);
}

struct error *folder_open(int *fd, const char *path, enum missing_folders missing)
{
	CLEANUP(write_path_deinit)
	struct write_path to = { must_strdup(path), -1, .missing = missing };
	AUTO_FREE char *inside = must_asprintf("%s/.", path);
	struct stat found;

	if (!*path)
		return write_failure(&to, ENOENT);
	TRY(write_path_resolve(&to, inside, &found));
	*fd = take_fd(&to.folder);
	return NULL;
}
