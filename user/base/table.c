#include "base/table.h"

#include "base/hash.h"
#include "base/vec.h"

static u32 hash_of(const struct table *table, const void *key)
{
	return (u32)XXH3_64bits(key, table->key_size);
}

static struct hash_slot *probe(const struct table *table, const void *key, u32 hash)
{
	struct keyed_array entries = { table->entries, table->entry_size, table->key_size };

	return slots_probe(&table->slots, entries, key, hash);
}

static struct hash_slot *slot_of(const struct table *table, const void *key)
{
	return probe(table, key, hash_of(table, key));
}

void table_deinit(struct table *table)
{
	free(table->entries);
	slots_deinit(&table->slots);
	*table = (struct table){ .entry_size = table->entry_size, .key_size = table->key_size };
}

u32 table_index(const struct table *table, const void *key)
{
	return table->len ? slot_of(table, key)->entry - 1 : TABLE_NONE;
}

void *table_find(const struct table *table, const void *key)
{
	u32 index = table_index(table, key);

	return index == TABLE_NONE ? NULL : table_at(table, index);
}

static u32 append(struct table *table, const void *key)
{
	char *entry;

	table->entries = vec_grow(table->entries, &table->cap, table->len + 1, table->entry_size);
	entry = table_at(table, table->len);
	memcpy(entry, key, table->key_size);
	memset(entry + table->key_size, 0, table->entry_size - table->key_size);
	return table->len++;
}

u32 table_intern(struct table *table, const void *key, bool *added)
{
	u32 hash = hash_of(table, key);
	struct hash_slot *slot;

	slots_reserve(&table->slots);
	slot = probe(table, key, hash);
	if (added)
		*added = !slot->entry;
	if (!slot->entry)
		slots_fill(&table->slots, slot, hash, append(table, key));
	return slot->entry - 1;
}

void *table_insert(struct table *table, const void *key, bool *added)
{
	return table_at(table, table_intern(table, key, added));
}

void table_prefetch(const struct table *table, const void *keys, size_t stride, size_t count)
{
	const struct hash_slot *slots[TABLE_BATCH];

	count = table->len ? MIN(count, ARRAY_SIZE(slots)) : 0;
	for (size_t i = 0; i < count; i++) {
		u32 hash = hash_of(table, (const char *)keys + i * stride);

		slots[i] = slots_home(&table->slots, hash);
		__builtin_prefetch(slots[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (slots[i]->entry)
			__builtin_prefetch(table_at(table, slots[i]->entry - 1));
	}
}

bool table_remove(struct table *table, const void *key)
{
	u32 index = table_index(table, key);

	if (index == TABLE_NONE)
		return false;
	slots_vacate(&table->slots, slot_of(table, key));
	if (index != --table->len) {
		const void *last = table_at(table, table->len);

		slot_of(table, last)->entry = index + 1;
		memcpy(table_at(table, index), last, table->entry_size);
	}
	return true;
}
