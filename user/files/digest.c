#include "files/digest.h"

#include <nettle/sha2.h>
#include <string.h>
#include <unistd.h>

#include "files/stalls.h"

#define LARGEST_DIGESTED      (16 * MIB)
#define LARGEST_EVER_DIGESTED (1024 * MIB)

/* A time of change in whole seconds comes with an image, like squashfs, whose maker chose it. */
static bool needs_digest(const struct file_identity *identity)
{
	bool has_true_time = identity->changed_ns % NS_PER_S;

	return identity->size <= (has_true_time ? LARGEST_DIGESTED : LARGEST_EVER_DIGESTED) &&
	       !is_remote(identity->device);
}

u64 digest_of(int fd, const struct file_identity *identity)
{
	struct sha256_ctx hash;
	u8 block[64 * KIB];
	u64 digest;

	if (!needs_digest(identity))
		return 0;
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

bool digest_holds(int fd, const struct file_identity *identity, u64 digest)
{
	struct file_identity present;
	struct stat status;

	if (fstat(fd, &status))
		return false;
	present = file_identity_of(&status);
	return !memcmp(&present, identity, sizeof(present)) || digest_of(fd, &present) == digest;
}
