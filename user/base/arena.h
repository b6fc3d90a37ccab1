/* Memory that is freed all at once. All zeroes is an empty arena. Allocations never move. */
#pragma once

#include "base/compiler.h"

struct arena {
	struct arena_block *newest;
	size_t free_bytes; /* in the newest block */
};

void arena_deinit(struct arena *arena);

/* Uninitialised, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size);
/* Copies @length bytes and terminates them. */
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_strdup(struct arena *arena, const char *text);
