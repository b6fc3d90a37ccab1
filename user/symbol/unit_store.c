#include "symbol/unit_store.h"

#include "base/io.h"

struct unit_place {
	u64 id;
	size_t offset, size;
};

void unit_store_init(struct unit_store *store)
{
	*store = (struct unit_store){ .places = TABLE_OF(struct unit_place, offset) };
}

void unit_store_deinit(struct unit_store *store)
{
	vec_deinit(&store->flat);
	table_deinit(&store->places);
}

bool unit_store_claim(struct unit_store *store, u64 id)
{
	bool is_new;

	table_insert(&store->places, &id, &is_new);
	return is_new;
}

void unit_store_add(struct unit_store *store, const byte_vec *flat)
{
	struct cursor units = cursor_over_bytes(flat);

	vec_reserve(&store->flat, store->flat.len + flat->len);
	while (cursor_left(&units)) {
		u64 id = cursor_u64(&units);
		struct unit_place *place;
		FLAT_ARRAY(u8) unit;

		flat_take(&units, &unit);
		place = units.failed ? NULL : table_insert(&store->places, &id, NULL);
		if (!place || place->offset)
			continue;
		vec_append(&store->flat, &id, sizeof(id));
		place->offset = store->flat.len + sizeof(u64);
		place->size = unit.len;
		flat_put(&store->flat, unit.items, unit.len);
	}
}

void unit_store_link(struct unit_store *store, u64 id, u64 target)
{
	struct unit_place *place = table_insert(&store->places, &id, NULL);
	const struct unit_place *found = table_find(&store->places, &target);

	if (found)
		*place = (struct unit_place){ id, found->offset, found->size };
}

void unit_store_unlink(struct unit_store *store, u64 id)
{
	table_remove(&store->places, &id);
}

struct unit unit_store_at(const struct unit_store *store, u32 index)
{
	const struct unit_place *place = table_at(&store->places, index);
	struct unit unit = { 0 };

	if (place->size)
		unit_init(&unit, cursor_over(store->flat.items + place->offset, place->size));
	return unit;
}

struct unit unit_store_find(const struct unit_store *store, u64 id)
{
	u32 index = table_index(&store->places, &id);

	return index == TABLE_NONE ? (struct unit){ 0 } : unit_store_at(store, index);
}
