#include "base/table.h"

#include "base/hash.h"
#include "base/vec.h"

static u32 home_slot(const struct table *table, const void *key)
{
	return (u32)XXH3_64bits(key, table->key_size) & (table->slot_count - 1);
}

static u32 next_slot(const struct table *table, u32 slot)
{
	return (slot + 1) & (table->slot_count - 1);
}

/* The slot that holds @key, or the empty one where it belongs. */
static u32 probe(const struct table *table, const void *key)
{
	u32 slot = home_slot(table, key);

	while (table->slots[slot] &&
	       memcmp(table_at(table, table->slots[slot] - 1), key, table->key_size) != 0)
		slot = next_slot(table, slot);
	return slot;
}

static u32 parent_of(const void *key)
{
	return *(const u32 *)key;
}

static void grow_slots(struct table *table)
{
	if (table->slot_count > UINT32_MAX / 2)
		out_of_memory();
	free(table->slots);
	table->slot_count = MAX(16, table->slot_count * 2);
	table->slots = must_calloc(table->slot_count, sizeof(*table->slots));
	for (u32 i = 0; i < table->len; i++) {
		u32 slot;

		if (table->chained && parent_of(table_at(table, i)) + 1 == i)
			continue;
		slot = home_slot(table, table_at(table, i));
		while (table->slots[slot])
			slot = next_slot(table, slot);
		table->slots[slot] = i + 1;
	}
}

void table_deinit(struct table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct table){ .entry_size = table->entry_size, .key_size = table->key_size };
}

u32 table_index(const struct table *table, const void *key)
{
	return table->len ? table->slots[probe(table, key)] - 1 : TABLE_NONE;
}

void *table_find(const struct table *table, const void *key)
{
	u32 index = table_index(table, key);

	return index == TABLE_NONE ? NULL : table_at(table, index);
}

static u32 append(struct table *table, const void *key)
{
	char *entry;

	if (table->len == TABLE_NONE - 1)
		out_of_memory();
	table->entries = vec_grow(table->entries, &table->cap, table->len + 1, table->entry_size);
	entry = table_at(table, table->len);
	memcpy(entry, key, table->key_size);
	memset(entry + table->key_size, 0, table->entry_size - table->key_size);
	return table->len++;
}

u32 table_intern(struct table *table, const void *key, bool *added)
{
	u32 *slot;

	if (table->len - table->chained >= table->slot_count / 8 * 5)
		grow_slots(table);
	slot = &table->slots[probe(table, key)];
	if (added)
		*added = !*slot;
	if (!*slot)
		*slot = append(table, key) + 1;
	return *slot - 1;
}

u32 table_intern_child(struct table *table, const void *key, bool *added)
{
	u32 next = parent_of(key) + 1;

	if (added)
		*added = next == table->len;
	if (next == table->len) {
		table->chained++;
		return append(table, key);
	}
	if (!memcmp(table_at(table, next), key, table->key_size))
		return next;
	return table_intern(table, key, added);
}

void *table_insert(struct table *table, const void *key, bool *added)
{
	return table_at(table, table_intern(table, key, added));
}

/* Empties a slot and pulls back the entries that probed past it: there are no tombstones. */
static void vacate(struct table *table, u32 gap)
{
	u32 mask = table->slot_count - 1;

	for (u32 slot = next_slot(table, gap); table->slots[slot]; slot = next_slot(table, slot)) {
		u32 home = home_slot(table, table_at(table, table->slots[slot] - 1));

		if (((slot - home) & mask) >= ((slot - gap) & mask)) {
			table->slots[gap] = table->slots[slot];
			gap = slot;
		}
	}
	table->slots[gap] = 0;
}

bool table_remove(struct table *table, const void *key)
{
	u32 index = table_index(table, key);

	if (index == TABLE_NONE)
		return false;
	vacate(table, probe(table, key));
	if (index != --table->len) {
		const void *last = table_at(table, table->len);

		table->slots[probe(table, last)] = index + 1;
		memcpy(table_at(table, index), last, table->entry_size);
	}
	return true;
}
