/* Whole reads and writes. These wrap system calls, and like them report failure in errno. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

/* Reserve this much beyond a known size, and read_all() need not grow the vector. */
#define READ_ALL_STEP (16 * KIB)

/* Appends the rest of @fd to @bytes. Fails with EFBIG if that would take it past @limit. */
bool read_all(int fd, byte_vec *bytes, size_t limit);
/* Replaces @bytes with the file at @path, relative to @dir. A NUL follows, outside the length. */
bool read_file_at(int dir, const char *path, byte_vec *bytes, size_t limit);
bool write_all(int fd, const void *data, size_t size);

static inline void byte_vec_deinit(byte_vec *bytes)
{
	vec_deinit(bytes);
}

#define AUTO_BYTES CLEANUP(byte_vec_deinit)

static inline struct cursor cursor_over_bytes(const byte_vec *bytes)
{
	return cursor_over(bytes->items, bytes->len);
}
