#include "tables/stored_flat.h"

#include <unistd.h>

#include "base/io.h"

void stored_flat_deinit(struct stored_flat *stored)
{
	if (stored->size_in_file)
		close(stored->fd);
	vec_deinit(&stored->bytes);
	stored->size_in_file = 0;
}

struct cursor stored_flat_read(const struct stored_flat *stored, u64 offset, u64 size,
			       byte_vec *buffer)
{
	struct cursor rest = cursor_from(cursor_over_bytes(&stored->bytes), offset);

	if (offset < stored->size_in_file && size <= stored->size_in_file - offset) {
		vec_reserve(buffer, size);
		if (pread(stored->fd, buffer->items, size, (off_t)offset) == (ssize_t)size)
			return cursor_over(buffer->items, size);
	}
	return cursor_slice(&rest, size);
}
