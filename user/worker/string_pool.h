/* Builds the flat_strings of tables/flat.h, each distinct string once. */
#pragma once

#include "base/table.h"
#include "base/vec.h"

struct string_pool {
	VEC(char) text;
	struct table offsets;
};

void string_pool_init(struct string_pool *pool);
void string_pool_deinit(struct string_pool *pool);

/* NULL is the empty string. */
u32 string_pool_add(struct string_pool *pool, const char *text);
