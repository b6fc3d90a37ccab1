/* A growable array. All zeroes is an empty one. Growth moves the items. */
#pragma once

#include <string.h>

#include "base/memory.h"

#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t len, cap; \
	}

typedef VEC(u8) byte_vec;
typedef VEC(u32) u32_vec;
typedef VEC(u64) u64_vec;

static inline void *vec_grow(void *items, size_t *cap, size_t wanted, size_t item_size)
{
	if (items && wanted <= *cap)
		return items;
	*cap = MAX(MAX(wanted, 8), *cap + *cap / 2);
	return must_reallocarray(items, *cap, item_size);
}

/* These evaluate @vec, and any count, more than once. */

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

#define vec_reserve(vec, count) \
	((vec)->items = vec_grow((vec)->items, &(vec)->cap, count, vec_item_size(vec)))

/* Adds @count uninitialised items and returns the first. */
#define vec_extend(vec, count)                                          \
	(vec_reserve(vec, (vec)->len + (count)), (vec)->len += (count), \
	 (vec)->items + (vec)->len - (count))

#define vec_push(vec, ...)                                      \
	do {                                                    \
		__typeof__(*(vec)->items) pushed = __VA_ARGS__; \
		*vec_extend(vec, 1) = pushed;                   \
	} while (0)

#define vec_append(vec, from, count)                                                           \
	do {                                                                                   \
		size_t appended = (count);                                                     \
		if (appended)                                                                  \
			memcpy(vec_extend(vec, appended), from, appended *vec_item_size(vec)); \
	} while (0)

/* Takes out @count items from number @first on, and keeps the order of the rest. */
#define vec_remove(vec, first, count)                                             \
	do {                                                                      \
		size_t gap = (first), removed = (count);                          \
		(vec)->len -= removed;                                            \
		if (removed)                                                      \
			memmove((vec)->items + gap, (vec)->items + gap + removed, \
				((vec)->len - gap) * vec_item_size(vec));         \
	} while (0)

#define vec_last(vec) ((vec)->items[(vec)->len - 1])

#define vec_sort(vec, compare) \
	((vec)->len ? qsort((vec)->items, (vec)->len, vec_item_size(vec), compare) : (void)0)

#define vec_sort_with(vec, compare, context)                                                  \
	((vec)->len ? qsort_r((vec)->items, (vec)->len, vec_item_size(vec), compare, context) \
		    : (void)0)

#define vec_for_each(item, vec)                              \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->len; (item)++)

#define vec_deinit(vec) (free((vec)->items), (vec)->items = NULL, (vec)->len = (vec)->cap = 0)

/*
 * For items that start with a u64 and are sorted by it: how many have it at or below @key. The
 * one that may cover @key is the last of those.
 */
static inline size_t count_at_or_below(const void *items, size_t count, size_t item_size, u64 key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const u64 *)((const char *)items + middle * item_size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Orders items that start with a u64. */
static inline int compare_leading_u64(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

static inline bool contains_id(const u32_vec *ids, u32 id)
{
	vec_for_each(each, ids)
		if (*each == id)
			return true;
	return false;
}
