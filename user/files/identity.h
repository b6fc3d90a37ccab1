/* What tells one version of one file from all others. */
#pragma once

#include <sys/stat.h>

#include "base/clock.h"

/* Anyone can choose a file's size and modification time, but not its time of change. */
struct file_identity {
	u64 device, inode, size, modified_ns, changed_ns;
};

static inline struct file_identity file_identity_of(const struct stat *status)
{
	return (struct file_identity){ status->st_dev, status->st_ino, (u64)status->st_size,
				       timespec_ns(status->st_mtim), timespec_ns(status->st_ctim) };
}
