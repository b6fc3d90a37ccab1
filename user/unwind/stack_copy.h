/* The parts of a user stack that the kernel sent. All zeroes is an empty copy. */
#pragma once

#include "base/vec.h"

struct stack_extent {
	u64 address;
	size_t size, offset; /* in the bytes */
};

struct stack_copy {
	VEC(struct stack_extent) extents;
	byte_vec bytes;
};

void stack_copy_deinit(struct stack_copy *copy);
void stack_copy_clear(struct stack_copy *copy);

void stack_copy_add(struct stack_copy *copy, u64 address, const void *bytes, size_t size);
bool stack_copy_read(const struct stack_copy *copy, u64 address, u64 *word);
