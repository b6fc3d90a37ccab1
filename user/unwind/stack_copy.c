#include "unwind/stack_copy.h"

void stack_copy_deinit(struct stack_copy *copy)
{
	vec_deinit(&copy->extents);
	vec_deinit(&copy->bytes);
}

void stack_copy_clear(struct stack_copy *copy)
{
	copy->extents.len = copy->bytes.len = 0;
}

void stack_copy_add(struct stack_copy *copy, u64 address, const void *bytes, size_t size)
{
	struct stack_extent *last = copy->extents.len ? &vec_last(&copy->extents) : NULL;

	if (last && last->address + last->size == address)
		last->size += size;
	else
		vec_push(&copy->extents, { address, size, copy->bytes.len });
	vec_append(&copy->bytes, bytes, size);
}

bool stack_copy_read(const struct stack_copy *copy, u64 address, u64 *word)
{
	vec_for_each(extent, &copy->extents) {
		u64 within = address - extent->address;

		if (within < extent->size && extent->size - within >= sizeof(*word)) {
			memcpy(word, copy->bytes.items + extent->offset + within, sizeof(*word));
			return true;
		}
	}
	return false;
}

struct cursor stack_copy_around(const struct stack_copy *copy, u64 address, u64 *start)
{
	*start = address;
	vec_for_each(extent, &copy->extents) {
		if (address - extent->address < extent->size) {
			*start = extent->address;
			return cursor_over(copy->bytes.items + extent->offset, extent->size);
		}
	}
	return cursor_over(NULL, 0);
}
