/*
 * The one way to read foreign bytes. A read past the end returns zeroes and sets @failed, which
 * sticks, so a parser reads a whole structure and checks once. Integers are little-endian.
 */
#pragma once

#include <string.h>

#include "base/compiler.h"

struct cursor {
	const u8 *at, *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	const u8 *start = data ? data : "";

	return (struct cursor){ .at = start, .end = start + (data ? size : 0) };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
}

/* Consumes @size bytes, or returns NULL. Every other read comes through here. */
static inline const void *cursor_take(struct cursor *cursor, u64 size)
{
	const u8 *start = cursor->at;

	if (cursor->failed || size > cursor_left(cursor)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return start;
}

static inline const void *cursor_array(struct cursor *cursor, u64 count, size_t item_size)
{
	u64 size;

	return cursor_take(cursor,
			   __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* Consumes @size bytes and returns a cursor over them. */
static inline struct cursor cursor_slice(struct cursor *cursor, u64 size)
{
	struct cursor slice = cursor_over(cursor_take(cursor, size), size);

	slice.failed = cursor->failed;
	return slice;
}

/* A cursor that starts @offset bytes further on. */
static inline struct cursor cursor_from(struct cursor cursor, u64 offset)
{
	cursor_take(&cursor, offset);
	return cursor;
}

static inline bool cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *from = cursor_take(cursor, size);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
	return from;
}

/* An unsigned integer of 1 to 8 bytes. */
static inline u64 cursor_uint(struct cursor *cursor, size_t size)
{
	u64 value = 0;

	cursor_copy(cursor, &value, MIN(size, sizeof(value)));
	return value;
}

static inline s64 cursor_int(struct cursor *cursor, size_t size)
{
	size_t unused = 64 - 8 * size;

	return (s64)(cursor_uint(cursor, size) << unused) >> unused;
}

static inline u8 cursor_u8(struct cursor *cursor)
{
	return (u8)cursor_uint(cursor, 1);
}

static inline u32 cursor_u32(struct cursor *cursor)
{
	return (u32)cursor_uint(cursor, 4);
}

static inline u64 cursor_u64(struct cursor *cursor)
{
	return cursor_uint(cursor, 8);
}

static inline u64 cursor_leb128(struct cursor *cursor, bool is_signed)
{
	unsigned int shift = 0;
	u64 value = 0;
	u8 byte;

	do {
		if (shift >= 64) {
			cursor_fail(cursor);
			return 0;
		}
		byte = cursor_u8(cursor);
		value |= (u64)(byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80);
	if (is_signed && shift < 64 && (byte & 0x40))
		value |= UINT64_MAX << shift;
	return value;
}

static inline u64 cursor_uleb(struct cursor *cursor)
{
	/* Most are of one byte. */
	if (cursor_left(cursor) && !cursor->failed && *cursor->at < 0x80)
		return *cursor->at++;
	return cursor_leb128(cursor, false);
}

static inline s64 cursor_sleb(struct cursor *cursor)
{
	return (s64)cursor_leb128(cursor, true);
}

/* A NUL-terminated string; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = strnlen((const char *)cursor->at, cursor_left(cursor));
	const char *text = cursor_take(cursor, length + 1);

	return text ? text : "";
}

/* Text: the bytes up to @delimiter or the end. The delimiter is consumed. */
static inline struct cursor cursor_until(struct cursor *cursor, char delimiter)
{
	const u8 *found = memchr(cursor->at, delimiter, cursor_left(cursor));
	struct cursor field =
		cursor_slice(cursor, found ? (size_t)(found - cursor->at) : cursor_left(cursor));

	if (found)
		cursor_take(cursor, 1);
	return field;
}

/* Text: consumes @text if it comes next. */
static inline bool cursor_accept(struct cursor *cursor, const char *text)
{
	size_t length = strlen(text);

	return length <= cursor_left(cursor) && !memcmp(cursor->at, text, length) &&
	       cursor_take(cursor, length);
}

static inline void cursor_expect(struct cursor *cursor, const char *text)
{
	if (!cursor_accept(cursor, text))
		cursor_fail(cursor);
}

static inline bool text_contains(struct cursor text, const char *part)
{
	return cursor_left(&text) && memmem(text.at, cursor_left(&text), part, strlen(part));
}

static inline bool text_starts_with(struct cursor text, const char *start)
{
	return cursor_left(&text) && cursor_accept(&text, start);
}

static inline bool text_drop_ending(struct cursor *text, const char *ending)
{
	size_t length = strlen(ending);

	if (cursor_left(text) < length || memcmp(text->end - length, ending, length) != 0)
		return false;
	text->end -= length;
	return true;
}

static inline bool text_equals(struct cursor text, const char *other)
{
	return cursor_accept(&text, other) && !cursor_left(&text);
}

static inline void cursor_skip_blanks(struct cursor *cursor)
{
	while (cursor_accept(cursor, " ") || cursor_accept(cursor, "\t"))
		continue;
}

/* Text: drops the blanks at the end. */
static inline void cursor_trim_blanks(struct cursor *cursor)
{
	while (cursor_left(cursor) && (cursor->end[-1] == ' ' || cursor->end[-1] == '\t'))
		cursor->end--;
}

/* Text: one or more digits in @base, which is 10 or 16. */
static inline u64 cursor_number(struct cursor *cursor, unsigned int base)
{
	const u8 *start = cursor->at;
	u64 value = 0;

	for (; cursor->at < cursor->end; cursor->at++) {
		unsigned int digit = *cursor->at - (unsigned int)'0';
		unsigned int letter = (*cursor->at | 0x20) - (unsigned int)'a';

		if (digit > 9)
			digit = letter < 6 ? letter + 10 : base;
		if (digit >= base)
			break;
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value)) {
			cursor_fail(cursor);
			return 0;
		}
	}
	if (cursor->at == start)
		cursor_fail(cursor);
	return value;
}
