/*
 * The parts of a user stack that the kernel sent, and of generated code at which the walk failed.
 * All zeroes is an empty copy.
 */
#pragma once

#include "base/cursor.h"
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
/* The whole extent that has @address, and where that starts; or no bytes. */
struct cursor stack_copy_around(const struct stack_copy *copy, u64 address, u64 *start);
