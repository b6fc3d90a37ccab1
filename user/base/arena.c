#include "base/arena.h"

#include <string.h>

#include "base/memory.h"

#define BLOCK_SIZE (16 * KIB)

struct arena_block {
	struct arena_block *older;
	char bytes[];
};

void arena_deinit(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
	arena->free_bytes = 0;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = ROUND_UP(size, 8);
	if (!arena->newest || size > arena->free_bytes) {
		size_t block_size = MAX(size, BLOCK_SIZE);
		struct arena_block *block = must_reallocarray(NULL, 1, sizeof(*block) + block_size);

		block->older = arena->newest;
		arena->newest = block;
		arena->free_bytes = block_size;
	}
	arena->free_bytes -= size;
	return arena->newest->bytes + arena->free_bytes;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	char *copy = memcpy(arena_alloc(arena, length + 1), text, length);

	copy[length] = '\0';
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}
