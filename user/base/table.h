/*
 * The hash table. An entry is a struct whose leading bytes, free of padding, are its key.
 *
 * Entries lie in one array in the order of their arrival, so an entry's index is a small, dense
 * id, stable as long as nothing is removed. Pointers to entries last until the next change.
 */
#pragma once

#include "base/slots.h"

#define TABLE_NONE UINT32_MAX

struct table {
	char *entries;
	struct slots slots;
	size_t cap;
	u32 len;
	u32 entry_size, key_size;
};

/* An empty table of @type, keyed by the members before @first_value. */
#define TABLE_OF(type, first_value) \
	((struct table){ .entry_size = sizeof(type), .key_size = offsetof(type, first_value) })
/* An empty table whose entries are all key. */
#define SET_OF(type) ((struct table){ .entry_size = sizeof(type), .key_size = sizeof(type) })

/* Leaves the table empty and usable. */
void table_deinit(struct table *table);

u32 table_index(const struct table *table, const void *key);
void *table_find(const struct table *table, const void *key);

/* Finds @key, or adds it with the rest of the entry zeroed. @added may be NULL. */
u32 table_intern(struct table *table, const void *key, bool *added);
void *table_insert(struct table *table, const void *key, bool *added);

/*
 * Starts to load what lookups of @count keys, @stride bytes apart, will read, so that their cache
 * misses overlap. It looks at no more than TABLE_BATCH keys, and changes no answer.
 * It takes a quarter off the time that reading a large profile takes, or tallying a large build.
 */
#define TABLE_BATCH 32
void table_prefetch(const struct table *table, const void *keys, size_t stride, size_t count);

/* The last entry moves into the gap, so go backwards to remove while iterating. */
bool table_remove(struct table *table, const void *key);

static inline void *table_at(const struct table *table, u32 index)
{
	return table->entries + (size_t)index * table->entry_size;
}

#define table_for_each(type, entry, table)                       \
	for (__typeof__(type) *entry = (void *)(table)->entries; \
	     (entry) && (void *)(entry) < table_at(table, (table)->len); (entry)++)
