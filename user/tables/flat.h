/*
 * Flat tables: what a worker makes of a file, and what the disk cache keeps. They are a sequence
 * of arrays, each after its size in bytes and padded to 8, and hold no pointers. A reader trusts
 * none of it: it checks each index as it uses it.
 */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

static inline void flat_put(byte_vec *flat, const void *items, u64 size)
{
	const u64 zeroes = 0;

	vec_append(flat, &size, sizeof(size));
	vec_append(flat, items, size);
	vec_append(flat, &zeroes, -size % sizeof(zeroes));
}

#define flat_put_vec(flat, vec) flat_put(flat, (vec)->items, (vec)->len *vec_item_size(vec))

#define FLAT_ARRAY(type)           \
	struct {                   \
		const type *items; \
		size_t len;        \
	}

static inline const void *flat_take_items(struct cursor *flat, size_t item_size, size_t *count)
{
	u64 size = cursor_u64(flat);
	const void *items = cursor_take(flat, size);

	cursor_take(flat, ROUND_UP(size, 8) - size);
	*count = flat->failed ? 0 : size / item_size;
	return items;
}

#define flat_take(flat, array) \
	((array)->items = flat_take_items(flat, vec_item_size(array), &(array)->len))

/* In an array sorted by a leading u64: the last item at or below @key, or NULL. */
#define flat_find(array, key)                                                  \
	({                                                                     \
		size_t below = count_at_or_below((array)->items, (array)->len, \
						 vec_item_size(array), key);   \
		below ? &(array)->items[below - 1] : NULL;                     \
	})

/* Strings, each with its NUL, referred to by offset. Offset 0 is the empty one. */
typedef FLAT_ARRAY(char) flat_strings;

/* An array of one string, which flat_string() gives at offset 0. NULL is the empty one. */
static inline void flat_put_text(byte_vec *flat, const char *text)
{
	flat_put(flat, text, text ? strlen(text) + 1 : 0);
}

static inline const char *flat_string(const flat_strings *strings, u32 offset)
{
	if (offset >= strings->len || strings->items[strings->len - 1])
		return "";
	return strings->items + offset;
}
