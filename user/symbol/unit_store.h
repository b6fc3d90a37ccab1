/* The decoded units of one binary, by id. */
#pragma once

#include "base/table.h"
#include "tables/unit.h"

struct unit_store {
	byte_vec flat; /* the id and the tables of each, as a worker answers and the cache keeps */
	struct table places;
};

void unit_store_init(struct unit_store *store);
void unit_store_deinit(struct unit_store *store);

/* True the first time, unless the unit is there. Whoever gets that has to decode it. */
bool unit_store_claim(struct unit_store *store, u64 id);
/* Keeps those of the units in @flat that are new. */
void unit_store_add(struct unit_store *store, const byte_vec *flat);
/* These two make and remove a second id for a unit, which is not in @flat. */
void unit_store_link(struct unit_store *store, u64 id, u64 target);
void unit_store_unlink(struct unit_store *store, u64 id);

/* Empty if there is none. It lasts until more are added. */
struct unit unit_store_find(const struct unit_store *store, u64 id);
struct unit unit_store_at(const struct unit_store *store, u32 index);
