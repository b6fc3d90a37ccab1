#include "base/table.h"

#include "base/hash.h"
#include "base/vec.h"

/* With the hash here, probing and growing touch no entry but the one that is wanted. */
struct hash_slot {
	u32 hash;
	u32 entry; /* index + 1, or 0 where empty */
};

static u32 hash_of(const struct table *table, const void *key)
{
	return (u32)XXH3_64bits(key, table->key_size);
}

static u32 wrap(const struct table *table, u32 slot)
{
	return slot & (table->slot_count - 1);
}

/* Keys are a few words that were just stored, on which the wide loads of memcmp() stall. */
static bool has_key(const struct table *table, u32 index, const char *key)
{
	const char *entry = table_at(table, index);
	u32 at = 0;

	for (; at + sizeof(u32) <= table->key_size; at += sizeof(u32))
		if (memcmp(entry + at, key + at, sizeof(u32)) != 0)
			return false;
	return at == table->key_size || !memcmp(entry + at, key + at, table->key_size - at);
}

/* The slot that holds @key, or the empty one where it belongs. */
static struct hash_slot *probe(const struct table *table, const void *key, u32 hash)
{
	for (u32 i = hash;; i++) {
		struct hash_slot *slot = &table->slots[wrap(table, i)];

		if (!slot->entry || (slot->hash == hash && has_key(table, slot->entry - 1, key)))
			return slot;
	}
}

static struct hash_slot *slot_of(const struct table *table, const void *key)
{
	return probe(table, key, hash_of(table, key));
}

static void move_slots(struct table *table, u32 slot_count)
{
	AUTO_FREE struct hash_slot *old = table->slots;
	u32 old_count = table->slot_count;

	table->slot_count = slot_count;
	table->slots = must_calloc(table->slot_count, sizeof(*table->slots));
	for (u32 i = 0; i < old_count; i++) {
		u32 slot = wrap(table, old[i].hash);

		if (!old[i].entry)
			continue;
		while (table->slots[slot].entry)
			slot = wrap(table, slot + 1);
		table->slots[slot] = old[i];
	}
}

static void grow_slots(struct table *table)
{
	if (table->slot_count > UINT32_MAX / 2)
		out_of_memory();
	move_slots(table, MAX(16, table->slot_count * 2));
}

void table_deinit(struct table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct table){ .entry_size = table->entry_size, .key_size = table->key_size };
}

void table_seal(struct table *table)
{
	free(table->slots);
	table->slots = NULL;
	table->slot_count = 0;
}

void table_unlist(struct table *table, bool (*is_stale)(const void *entry, void *context),
		  void *context)
{
	for (u32 i = 0; i < table->slot_count; i++) {
		struct hash_slot *slot = &table->slots[i];

		if (slot->entry && is_stale(table_at(table, slot->entry - 1), context)) {
			slot->entry = 0;
			table->unlisted++;
		}
	}
	/* The gaps would cut probes short. */
	move_slots(table, table->slot_count);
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
	u32 hash = hash_of(table, key);
	struct hash_slot *slot;

	if (table_listed(table) >= table->slot_count / 4 * 3)
		grow_slots(table);
	slot = probe(table, key, hash);
	if (added)
		*added = !slot->entry;
	if (!slot->entry)
		*slot = (struct hash_slot){ hash, append(table, key) + 1 };
	return slot->entry - 1;
}

u32 table_intern_child(struct table *table, const void *key, bool *added)
{
	u32 parent = *(const u32 *)key, next = parent + 1;

	if (added)
		*added = next == table->len;
	if (next == table->len) {
		table->unlisted++;
		return append(table, key);
	}
	if (has_key(table, next, key))
		return next;
	return table_intern(table, key, added);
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

		slots[i] = &table->slots[wrap(table, hash)];
		__builtin_prefetch(slots[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (slots[i]->entry)
			__builtin_prefetch(table_at(table, slots[i]->entry - 1));
	}
}

/* Empties a slot and pulls back the entries that probed past it: there are no tombstones. */
static void vacate(struct table *table, u32 gap)
{
	for (u32 slot = wrap(table, gap + 1); table->slots[slot].entry;
	     slot = wrap(table, slot + 1)) {
		if (wrap(table, slot - table->slots[slot].hash) >= wrap(table, slot - gap)) {
			table->slots[gap] = table->slots[slot];
			gap = slot;
		}
	}
	table->slots[gap].entry = 0;
}

bool table_remove(struct table *table, const void *key)
{
	u32 index = table_index(table, key);

	if (index == TABLE_NONE)
		return false;
	vacate(table, (u32)(slot_of(table, key) - table->slots));
	if (index != --table->len) {
		const void *last = table_at(table, table->len);

		slot_of(table, last)->entry = index + 1;
		memcpy(table_at(table, index), last, table->entry_size);
	}
	return true;
}
