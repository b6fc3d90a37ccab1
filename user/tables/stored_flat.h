/* Flat tables that are read a part at a time, so that large ones can stay in the disk cache. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

/* All zeroes is an empty one. */
struct stored_flat {
	byte_vec bytes; /* all of it, unless it is in a file */
	u64 size_in_file;
	int fd; /* if that is not 0 */
};

void stored_flat_deinit(struct stored_flat *stored);

static inline u64 stored_flat_size(const struct stored_flat *stored)
{
	return stored->size_in_file ?: stored->bytes.len;
}

/* A failed cursor if that is out of bounds, or cannot be read. It may point into @buffer. */
struct cursor stored_flat_read(const struct stored_flat *stored, u64 offset, u64 size,
			       byte_vec *buffer);
