#include "base/io.h"

#include <errno.h>
#include <fcntl.h>

bool read_all(int fd, byte_vec *bytes, size_t limit)
{
	for (;;) {
		ssize_t got;

		vec_reserve(bytes, bytes->len + READ_ALL_STEP);
		got = read(fd, bytes->items + bytes->len, bytes->cap - bytes->len);
		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got == 0;
		bytes->len += (size_t)got;
		if (bytes->len > limit) {
			errno = EFBIG;
			return false;
		}
	}
}

bool read_file_at(int dir, const char *path, byte_vec *bytes, size_t limit)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);

	bytes->len = 0;
	if (fd < 0 || !read_all(fd, bytes, limit))
		return false;
	bytes->items[bytes->len] = '\0';
	return true;
}

bool write_all(int fd, const void *data, size_t size)
{
	const char *at = data;

	while (size) {
		ssize_t written = write(fd, at, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return false;
		at += written;
		size -= (size_t)written;
	}
	return true;
}
