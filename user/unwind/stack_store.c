#include "unwind/stack_store.h"

#define BLOCK_SIZE 512

/* Copies are cut at addresses that are multiples of its size, and a short part is padded. */
struct block {
	u8 bytes[BLOCK_SIZE];
};

void stack_store_init(struct stack_store *store)
{
	*store = (struct stack_store){ SET_OF(struct block) };
}

void stack_store_deinit(struct stack_store *store)
{
	table_deinit(&store->blocks);
}

/* Of the part of @extent that begins @done bytes into it, and ends with its block. */
static size_t size_of_part(const struct stack_extent *extent, size_t done)
{
	return MIN(BLOCK_SIZE - (extent->address + done) % BLOCK_SIZE, extent->size - done);
}

void stack_store_put(struct stack_store *store, struct stack_copy *copy, u32_vec *blocks)
{
	vec_for_each(extent, &copy->extents) {
		for (size_t done = 0; done < extent->size; done += size_of_part(extent, done)) {
			struct block block = { 0 };

			memcpy(block.bytes, copy->bytes.items + extent->offset + done,
			       size_of_part(extent, done));
			vec_push(blocks, table_intern(&store->blocks, &block, NULL));
		}
	}
	vec_deinit(&copy->bytes);
	store->list_bytes += blocks->cap * vec_item_size(blocks);
	store->stacks++;
}

void stack_store_take(struct stack_store *store, struct stack_copy *copy, u32_vec *blocks)
{
	size_t next = 0;

	vec_reserve(&copy->bytes, blocks->len * BLOCK_SIZE);
	vec_for_each(extent, &copy->extents)
		for (size_t done = 0; done < extent->size; done += size_of_part(extent, done))
			vec_append(&copy->bytes, table_at(&store->blocks, blocks->items[next++]),
				   size_of_part(extent, done));
	store->list_bytes -= blocks->cap * vec_item_size(blocks);
	vec_deinit(blocks);
	if (!--store->stacks)
		table_deinit(&store->blocks);
}

size_t stack_store_bytes(const struct stack_store *store)
{
	return store->blocks.cap * BLOCK_SIZE + store->list_bytes;
}
