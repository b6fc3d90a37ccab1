#include "files/untrusted_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>

#include "base/hash.h"
#include "base/memory.h"

/* The deepest folder on the way to @path that the kernel has cached. *@rest follows it. */
static int pin_cached_folder(int root_fd, const char *path, const char **rest)
{
	AUTO_FREE char *folder = must_strdup(path);

	for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
		int fd;

		*slash = '\0';
		*rest = path + (slash - folder);
		fd = resolve_in_root(root_fd, folder, RESOLVE_CACHED);
		if (fd >= 0 || errno != EAGAIN)
			return fd;
	}
	*rest = path;
	if (root_fd >= 0)
		return fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
	return open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
}

static int resolve_uncached(struct route route)
{
	const char *rest;
	AUTO_CLOSE int folder = pin_cached_folder(route.fd, route.path, &rest);
	struct stat status;
	int fd;

	if (folder < 0 || !peek_status(folder, &status))
		return -1;
	if (is_remote(status.st_dev))
		return opener_resolve(route, status.st_dev);
	rest += strspn(rest, "/");
	fd = resolve_in_root(folder, *rest ? rest : ".",
			     RESOLVE_BENEATH | RESOLVE_NO_XDEV | RESOLVE_NO_SYMLINKS);
	if (fd >= 0 || (errno != EXDEV && errno != ELOOP && errno != EAGAIN))
		return fd;
	/* A link or a mount leads on from this folder, to who knows what. */
	return opener_resolve(
		route, XXH3_64bits_withSeed(&status.st_ino, sizeof(status.st_ino), status.st_dev));
}

int pin_untrusted_path(struct route route, mode_t type, struct stat *status)
{
	AUTO_CLOSE int fd = resolve_in_root(route.fd, route.path, RESOLVE_CACHED);

	if (fd < 0 && errno == EAGAIN)
		fd = resolve_uncached(route);
	if (fd < 0 || !peek_status(fd, status) || (status->st_mode & S_IFMT) != type)
		return -1;
	return take_fd(&fd);
}
