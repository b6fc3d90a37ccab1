/*
 * Which file systems may stop answering, and which have. One that has is left alone for a while,
 * so that it costs one wait and one warning however many files it holds. Any thread may use this.
 */
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "base/table.h"

/* How long a file system may be silent: to a job, and to one that samples are waiting for. */
#define JOB_PATIENCE_MS	    3000
#define PINNING_PATIENCE_MS 250

struct stall {
	u64 place;
	u64 since_ns, until_ns;
	u32 outlasted_ms; /* whoever has more patience may still try */
};

struct stalls {
	pthread_mutex_t lock;
	struct table by_place;
};

#define NO_STALLS ((struct stalls){ PTHREAD_MUTEX_INITIALIZER, TABLE_OF(struct stall, since_ns) })

void stalls_deinit(struct stalls *stalls);

/* A @place is a device, or a hash of whatever leads to an unknown one. */
bool stalls_has(struct stalls *stalls, u64 place, u32 patience_ms);
/* @path is the file that was wanted, for the warning. */
void stalls_add(struct stalls *stalls, u64 place, u32 patience_ms, const char *path);
void stalls_remove(struct stalls *stalls, u64 place);

/* Whether a server stands behind the device: that of NFS, or of FUSE. */
bool is_remote(dev_t device);
/* Like fstat(), but from what the kernel knows without asking a server. */
bool peek_status(int fd, struct stat *status);
