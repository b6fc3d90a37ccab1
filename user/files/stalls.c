#include "files/stalls.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

#define FIRST_PAUSE_NS (60 * NS_PER_S)

void stalls_deinit(struct stalls *stalls)
{
	table_deinit(&stalls->by_place);
}

bool stalls_has(struct stalls *stalls, u64 place, u32 patience_ms)
{
	const struct stall *stall;
	bool stalled;

	pthread_mutex_lock(&stalls->lock);
	stall = table_find(&stalls->by_place, &place);
	stalled = stall && patience_ms <= stall->outlasted_ms && monotonic_ns() < stall->until_ns;
	pthread_mutex_unlock(&stalls->lock);
	return stalled;
}

void stalls_add(struct stalls *stalls, u64 place, u32 patience_ms, const char *path)
{
	u64 now = monotonic_ns();
	struct stall *stall;
	bool is_new;

	pthread_mutex_lock(&stalls->lock);
	stall = table_insert(&stalls->by_place, &place, &is_new);
	if (is_new)
		stall->since_ns = now;
	/* Each attempt may leave a child stuck, so the pauses double. */
	stall->until_ns = now + MAX(FIRST_PAUSE_NS, now - stall->since_ns);
	stall->outlasted_ms = MAX(stall->outlasted_ms, patience_ms);
	pthread_mutex_unlock(&stalls->lock);
	if (is_new)
		log_warning("the file system of %s does not answer, so its files give no names; "
			    "check its server",
			    path);
}

void stalls_remove(struct stalls *stalls, u64 place)
{
	pthread_mutex_lock(&stalls->lock);
	table_remove(&stalls->by_place, &place);
	pthread_mutex_unlock(&stalls->lock);
}

/*
 * statfs() would ask the very server that is in doubt. But NFS and FUSE, alone among file systems
 * without a disk, name their backing device after their device number.
 */
bool is_remote(dev_t device)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/class/bdi/%u:%u%s", major(device), minor(device),
		 major(device) ? "-fuseblk" : "");
	return !access(path, F_OK);
}

bool peek_status(int fd, struct stat *status)
{
	struct statx known;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &known))
		return false;
	*status = (struct stat){
		.st_dev = makedev(known.stx_dev_major, known.stx_dev_minor),
		.st_ino = known.stx_ino,
		.st_mode = known.stx_mode,
		.st_nlink = known.stx_nlink,
		.st_uid = known.stx_uid,
		.st_size = (off_t)known.stx_size,
		.st_mtim = { known.stx_mtime.tv_sec, known.stx_mtime.tv_nsec },
		.st_ctim = { known.stx_ctime.tv_sec, known.stx_ctime.tv_nsec },
	};
	return true;
}
