/*
 * What the cache knows a file's contents by.
 *
 * A build ID, a size and a modification time all survive a patch, and anyone can copy them. So a
 * small file is known by a digest, which its copies share. Reading all of a large or remote one
 * would cost more than the cache saves: that is known by its inode and its time of change.
 */
#pragma once

#include "files/cache.h"
#include "files/identity.h"

/*
 * 0 for a file that is to be known by its inode, or that cannot be read. @cache, which may be NULL,
 * remembers it under @path until the file changes or the machine boots again.
 */
u64 digest_of(struct cache *cache, int fd, const struct file_identity *identity, const char *path);
/* Whether the open file still has the contents that gave @digest when it had @identity. */
bool digest_holds(int fd, const struct file_identity *identity, u64 digest);
