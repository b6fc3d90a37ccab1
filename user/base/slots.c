#include "base/slots.h"

#include <string.h>

#include "base/memory.h"

void slots_deinit(struct slots *slots)
{
	free(slots->items);
	*slots = (struct slots){ 0 };
}

static u32 wrap(const struct slots *slots, u32 at)
{
	return at & (slots->count - 1);
}

void slots_reserve(struct slots *slots)
{
	struct slots old = *slots;

	if (old.used < old.count / 4 * 3)
		return;
	if (old.count > UINT32_MAX / 2)
		out_of_memory();
	slots->count = MAX(16, old.count * 2);
	slots->items = must_calloc(slots->count, sizeof(*slots->items));
	for (u32 i = 0; i < old.count; i++) {
		u32 at = wrap(slots, old.items[i].hash);

		if (!old.items[i].entry)
			continue;
		while (slots->items[at].entry)
			at = wrap(slots, at + 1);
		slots->items[at] = old.items[i];
	}
	free(old.items);
}

/* Keys are a few words that were just stored, on which the wide loads of memcmp() stall. */
static bool has_key(struct keyed_array entries, u32 index, const char *key)
{
	const char *entry = entries.items + (size_t)index * entries.entry_size;
	u32 at = 0;

	for (; at + sizeof(u32) <= entries.key_size; at += sizeof(u32))
		if (memcmp(entry + at, key + at, sizeof(u32)) != 0)
			return false;
	return at == entries.key_size || !memcmp(entry + at, key + at, entries.key_size - at);
}

struct hash_slot *slots_probe(const struct slots *slots, struct keyed_array entries,
			      const void *key, u32 hash)
{
	for (u32 at = hash;; at++) {
		struct hash_slot *slot = &slots->items[wrap(slots, at)];

		if (!slot->entry || (slot->hash == hash && has_key(entries, slot->entry - 1, key)))
			return slot;
	}
}

/* Pulls back the entries that probed past it: there are no tombstones. */
void slots_vacate(struct slots *slots, struct hash_slot *slot)
{
	struct hash_slot *items = slots->items;
	u32 gap = slot - items;

	for (u32 at = wrap(slots, gap + 1); items[at].entry; at = wrap(slots, at + 1)) {
		if (wrap(slots, at - items[at].hash) >= wrap(slots, at - gap)) {
			items[gap] = items[at];
			gap = at;
		}
	}
	items[gap].entry = 0;
	slots->used--;
}
