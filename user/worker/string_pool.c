#include "worker/string_pool.h"

#include "base/hash.h"

struct pooled {
	XXH128_hash_t hash;
	u32 offset;
};

void string_pool_init(struct string_pool *pool)
{
	*pool = (struct string_pool){ .offsets = TABLE_OF(struct pooled, offset) };
	vec_push(&pool->text, '\0');
}

void string_pool_deinit(struct string_pool *pool)
{
	vec_deinit(&pool->text);
	table_deinit(&pool->offsets);
}

u32 string_pool_add(struct string_pool *pool, const char *text)
{
	size_t length = text ? strlen(text) : 0;
	struct pooled *pooled;
	XXH128_hash_t hash;

	if (!length || pool->text.len + length >= UINT32_MAX)
		return 0;
	hash = XXH3_128bits(text, length);
	pooled = table_insert(&pool->offsets, &hash, NULL);
	if (!pooled->offset) {
		pooled->offset = pool->text.len;
		vec_append(&pool->text, text, length + 1);
	}
	return pooled->offset;
}
