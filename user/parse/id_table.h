/*
 * The entries of one kind in a pprof file, by the u64 id that each starts with. Ids may be any
 * numbers, but most writers count from 1, and those need no hash.
 */
#pragma once

#include "base/table.h"
#include "base/vec.h"

struct id_table {
	struct table others;
	byte_vec counted;
	u32 count; /* of those */
};

#define ID_TABLE_OF(type) \
	((struct id_table){ { .entry_size = sizeof(type), .key_size = sizeof(u64) } })

static inline void id_table_deinit(struct id_table *table)
{
	table_deinit(&table->others);
	vec_deinit(&table->counted);
}

static inline size_t id_table_size(const struct id_table *table)
{
	return (size_t)table->count + table->others.len;
}

static inline void *id_table_find(const struct id_table *table, u64 id)
{
	if (id - 1 < table->count)
		return table->counted.items + (id - 1) * table->others.entry_size;
	return table_find(&table->others, &(u64){ id });
}

/* Finds the entry, or adds one of zeroes. */
static inline void *id_table_insert(struct id_table *table, u64 id)
{
	size_t size = table->others.entry_size;

	if (id == table->count + 1ULL && !table->others.len) {
		table->count++;
		return memset(vec_extend(&table->counted, size), 0, size);
	}
	return id_table_find(table, id) ?: table_insert(&table->others, &id, NULL);
}
