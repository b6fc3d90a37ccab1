#include "files/digest.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <nettle/sha2.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "files/stalls.h"

#define LARGEST_DIGESTED      (16 * MIB)
#define LARGEST_EVER_DIGESTED (1024 * MIB)
/* A smaller file is digested about as soon as an entry is written. */
#define LEAST_REMEMBERED MIB
/* A file that is written again within one tick of its file system's clock keeps its times. */
#define SETTLING_NS (2 * NS_PER_S)

#ifndef STATX_MNT_ID_UNIQUE
#define STATX_MNT_ID_UNIQUE 0x4000U /* Linux 6.8 */
#endif

/* A time of change in whole seconds comes with an image, like squashfs, whose maker chose it. */
static bool has_true_time(const struct file_identity *identity)
{
	return identity->changed_ns % NS_PER_S;
}

static bool needs_digest(const struct file_identity *identity)
{
	return identity->size <=
		       (has_true_time(identity) ? LARGEST_DIGESTED : LARGEST_EVER_DIGESTED) &&
	       !is_remote(identity->device);
}

static u64 compute_digest(int fd, const struct file_identity *identity)
{
	struct sha256_ctx hash;
	u8 block[64 * KIB];
	u64 digest;

	sha256_init(&hash);
	for (u64 at = 0; at < identity->size;) {
		ssize_t got = pread(fd, block, sizeof(block), (off_t)at);

		if (got <= 0)
			return 0;
		sha256_update(&hash, got, block);
		at += got;
	}
	sha256_digest(&hash, sizeof(digest), (u8 *)&digest);
	return digest;
}

/* Zeroes if it cannot be had. */
static struct file_identity present_identity(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? (struct file_identity){ 0 } : file_identity_of(&status);
}

static bool still_is(int fd, const struct file_identity *identity)
{
	struct file_identity present = present_identity(fd);

	return !memcmp(&present, identity, sizeof(present));
}

/*
 * False if other contents might come to have the same key. On a disk, the first write to a clean
 * page sets a file's times, but in memory none need do so. And the next image may get this one's
 * device and imitate its inodes, but it cannot have the same mount.
 */
static bool make_key(struct cache_key *key, int fd, const struct file_identity *identity)
{
	struct statx status = { 0 };
	struct statfs system;

	if (identity->size < LEAST_REMEMBERED ||
	    identity->changed_ns + SETTLING_NS > realtime_ns() || fstatfs(fd, &system) ||
	    system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC)
		return false;
	if ((!has_true_time(identity) || (system.f_flags & ST_RDONLY)) &&
	    (statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID_UNIQUE, &status) ||
	     !(status.stx_mask & STATX_MNT_ID_UNIQUE)))
		return false;
	return still_is(fd, identity) &&
	       cache_key_of_boot(
		       key, XXH3_64bits_withSeed(identity, sizeof(*identity), status.stx_mnt_id));
}

u64 digest_of(struct cache *cache, int fd, const struct file_identity *identity, const char *path)
{
	AUTO_BYTES byte_vec flat = { 0 };
	struct cache_key key;
	u64 digest;

	if (!needs_digest(identity))
		return 0;
	if (!cache || !make_key(&key, fd, identity))
		return compute_digest(fd, identity);
	if (cache_load(cache, &key, CACHE_DIGEST, &flat) && flat.len == sizeof(digest))
		return *(u64 *)flat.items;
	digest = compute_digest(fd, identity);
	if (digest && still_is(fd, identity))
		cache_store(cache, &key, CACHE_DIGEST, path,
			    &(byte_vec){ (u8 *)&digest, sizeof(digest) });
	return digest;
}

bool digest_holds(int fd, const struct file_identity *identity, u64 digest)
{
	struct file_identity present = present_identity(fd);

	return !memcmp(&present, identity, sizeof(present)) ||
	       digest_of(NULL, fd, &present, NULL) == digest;
}
