/*
 * Keeps the stack copies that wait for a table. Those of one thread differ only near sp, and a
 * large frame is mostly zeroes, so each distinct block is kept once.
 */
#pragma once

#include "base/table.h"
#include "unwind/stack_copy.h"

struct stack_store {
	struct table blocks;
	size_t stacks, list_bytes;
};

void stack_store_init(struct stack_store *store);
void stack_store_deinit(struct stack_store *store);

/* Takes the bytes out of @copy, and lists their @blocks. */
void stack_store_put(struct stack_store *store, struct stack_copy *copy, u32_vec *blocks);
/* The reverse. Memory is given back only when the last copy has been taken. */
void stack_store_take(struct stack_store *store, struct stack_copy *copy, u32_vec *blocks);

size_t stack_store_bytes(const struct stack_store *store);
