/* What this process has used. */
#pragma once

#include <sys/types.h>

#include "base/compiler.h"

/* /proc/self/status, for a process that will not be able to open it later. */
int open_own_status(void);
/* Unlike getrusage(), this leaves out what the process held before its exec(). */
u64 peak_rss_from(int status_fd);
u64 peak_rss(void);
/* What RLIMIT_DATA limits. */
u64 data_size_from(int status_fd);
/* These two are of this process or a child. 0 if there is no such process. */
u64 present_rss(pid_t pid);
u64 anonymous_rss(pid_t pid);
u64 open_descriptors(void);
/* Whether so many are left that one may be kept only to save memory. */
bool has_spare_descriptors(void);
