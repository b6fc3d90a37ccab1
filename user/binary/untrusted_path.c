#include "binary/untrusted_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/memory.h"

/* The kernel gives up with EAGAIN if anything is renamed while it resolves "..". */
#define ATTEMPTS 8

int pin_untrusted_path(int root_fd, const char *path, mode_t type, struct stat *status)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_NO_MAGICLINKS | (root_fd < 0 ? 0 : RESOLVE_IN_ROOT),
	};
	AUTO_CLOSE int fd = -1;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		fd = (int)syscall(SYS_openat2, root_fd < 0 ? AT_FDCWD : root_fd, path, &how,
				  sizeof(how));
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	if (fd < 0 || fstat(fd, status) || (status->st_mode & S_IFMT) != type)
		return -1;
	return take_fd(&fd);
}
