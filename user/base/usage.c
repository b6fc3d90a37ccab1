#include "base/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/memory.h"

int open_own_status(void)
{
	return open("/proc/self/status", O_RDONLY | O_CLOEXEC);
}

static u64 status_bytes(int status_fd, const char *key)
{
	char text[4096] = "";
	const char *field =
		pread(status_fd, text, sizeof(text) - 1, 0) > 0 ? strstr(text, key) : NULL;

	return field ? strtoull(field + strlen(key), NULL, 10) * KIB : 0;
}

u64 peak_rss_from(int status_fd)
{
	return status_bytes(status_fd, "\nVmHWM:");
}

u64 peak_rss(void)
{
	AUTO_CLOSE int fd = open_own_status();

	return peak_rss_from(fd);
}

u64 data_size_from(int status_fd)
{
	return status_bytes(status_fd, "\nVmData:");
}

static u64 status_bytes_of(pid_t pid, const char *key)
{
	AUTO_FREE char *path = must_asprintf("/proc/%d/status", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return status_bytes(fd, key);
}

u64 present_rss(pid_t pid)
{
	return status_bytes_of(pid, "\nVmRSS:");
}

u64 anonymous_rss(pid_t pid)
{
	return status_bytes_of(pid, "\nRssAnon:");
}

u64 open_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	const struct dirent *entry;
	u64 count = 0;

	if (!folder)
		return 0;
	while ((entry = readdir(folder)))
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count;
}

/* A new one gets the lowest number that is free. */
bool has_spare_descriptors(void)
{
	AUTO_CLOSE int next = eventfd(0, EFD_CLOEXEC);
	struct rlimit limit;

	return next >= 0 && !getrlimit(RLIMIT_NOFILE, &limit) && (u64)next < limit.rlim_cur / 4;
}
