/*
 * The hash table. An entry is a struct whose leading bytes, free of padding, are its key.
 *
 * Entries lie in one array in the order of their arrival, so an entry's index is a small, dense
 * id, stable as long as nothing is removed. Pointers to entries last until the next change.
 */
#pragma once

#include "base/compiler.h"

#define TABLE_NONE UINT32_MAX

struct table {
	char *entries;
	struct hash_slot *slots; /* open addressing */
	size_t cap;
	u32 len, slot_count;
	u32 unlisted; /* entries without a slot: see table_unlist() and table_intern_child() */
	u32 entry_size, key_size;
};

/* An empty table of @type, keyed by the members before @first_value. */
#define TABLE_OF(type, first_value) \
	((struct table){ .entry_size = sizeof(type), .key_size = offsetof(type, first_value) })
/* An empty table whose entries are all key. */
#define SET_OF(type) ((struct table){ .entry_size = sizeof(type), .key_size = sizeof(type) })

/* Leaves the table empty and usable. */
void table_deinit(struct table *table);

/* Frees what only lookups need. What remains is table_at(), table_for_each() and _deinit. */
void table_seal(struct table *table);

/* The same for some entries: they stay, but lookups miss them. Nothing may be removed afterwards.
 */
void table_unlist(struct table *table, bool (*is_stale)(const void *entry, void *context),
		  void *context);

/* How many entries lookups can find through a slot. */
static inline u32 table_listed(const struct table *table)
{
	return table->len - table->unlisted;
}

u32 table_index(const struct table *table, const void *key);
void *table_find(const struct table *table, const void *key);

/* Finds @key, or adds it with the rest of the entry zeroed. @added may be NULL. */
u32 table_intern(struct table *table, const void *key, bool *added);
void *table_insert(struct table *table, const void *key, bool *added);

/*
 * The same for a tree, whose keys start with the u32 index of their parent. Most nodes of a call
 * tree arrive right after their parent. Those are found by their place and need no slot, which
 * spares a cache miss for each. Add the root with table_intern(), and use nothing else to add,
 * find or remove.
 */
u32 table_intern_child(struct table *table, const void *key, bool *added);

/*
 * Starts to load what lookups of @count keys, @stride bytes apart, will read, so that their cache
 * misses overlap. It looks at no more than TABLE_BATCH keys.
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
