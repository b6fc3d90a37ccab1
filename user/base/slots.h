/* The hash index of table.h and tree.h: from a key to the number of its entry in an array. */
#pragma once

#include "base/compiler.h"

/* With the hash here, probing and growing touch no entry but the one that is wanted. */
struct hash_slot {
	u32 hash;
	u32 entry; /* its number + 1, or 0 where empty */
};

/* Open addressing. All zeroes is an empty index. */
struct slots {
	struct hash_slot *items;
	u32 count, used;
};

/* The array. The leading bytes of an entry are its key. */
struct keyed_array {
	char *items;
	u32 entry_size, key_size;
};

void slots_deinit(struct slots *slots);
/* Makes room for one more. */
void slots_reserve(struct slots *slots);

/* The slot that holds @key, or the empty one where it belongs. There must be room. */
struct hash_slot *slots_probe(const struct slots *slots, struct keyed_array entries,
			      const void *key, u32 hash);
void slots_vacate(struct slots *slots, struct hash_slot *slot);

static inline void slots_fill(struct slots *slots, struct hash_slot *empty, u32 hash, u32 entry)
{
	*empty = (struct hash_slot){ hash, entry + 1 };
	slots->used++;
}

/* Where the probe for @hash starts. */
static inline struct hash_slot *slots_home(const struct slots *slots, u32 hash)
{
	return &slots->items[hash & (slots->count - 1)];
}
