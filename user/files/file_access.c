#include "files/file_access.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#define LARGEST_CHECKSUMMED (4096 * MIB)

int resolve_in_root(int root_fd, const char *path, u64 resolve_flags)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = resolve_flags | RESOLVE_NO_MAGICLINKS,
	};
	int fd;

	if (root_fd >= 0 && !(resolve_flags & RESOLVE_BENEATH))
		how.resolve |= RESOLVE_IN_ROOT;
	fd = (int)syscall(SYS_openat2, root_fd < 0 ? AT_FDCWD : root_fd, path, &how, sizeof(how));
	/* Before Linux 5.12 there is no asking for just what is cached, so nothing counts as that.
	 */
	if (fd < 0 && errno == EINVAL && (resolve_flags & RESOLVE_CACHED))
		errno = EAGAIN;
	return fd;
}

int reopen_for_reading(int path_fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
	/* Without O_NONBLOCK, the owner of a lease on the file could hold us up. */
	return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

static u32 checksum(int fd, off_t size)
{
	uLong crc = crc32(0, NULL, 0);
	u8 block[64 * KIB];
	ssize_t got = 0;

	for (off_t at = 0; at < size && (got = pread(fd, block, sizeof(block), at)) > 0; at += got)
		crc = crc32(crc, block, (uInt)got);
	return (u32)crc;
}

bool file_facts_read(int fd, bool wants_crc, struct file_facts *facts)
{
	if (fd < 0 || fstat(fd, &facts->status))
		return false;
	facts->is_elf = elf_links_read(fd, &facts->links);
	facts->has_crc =
		wants_crc && facts->is_elf && (u64)facts->status.st_size <= LARGEST_CHECKSUMMED;
	facts->crc = facts->has_crc ? checksum(fd, facts->status.st_size) : 0;
	return true;
}
