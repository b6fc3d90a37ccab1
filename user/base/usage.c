#include "base/usage.h"

#include <fcntl.h>
#include <string.h>

#include "base/memory.h"

int open_own_status(void)
{
	return open("/proc/self/status", O_RDONLY | O_CLOEXEC);
}

u64 peak_rss_from(int status_fd)
{
	char text[4096] = "";
	const char *field =
		pread(status_fd, text, sizeof(text) - 1, 0) > 0 ? strstr(text, "\nVmHWM:") : NULL;

	return field ? strtoull(field + strlen("\nVmHWM:"), NULL, 10) * KIB : 0;
}

u64 peak_rss(void)
{
	AUTO_CLOSE int fd = open_own_status();

	return peak_rss_from(fd);
}
