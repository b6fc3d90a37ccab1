/* A protocol buffer as a sequence of numbered fields. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

#define WIRE_LONGEST_VARINT 10

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

struct wire_field {
	u64 number;
	enum wire_type type;
	u64 value; /* unless it is WIRE_BYTES */
	struct cursor bytes;
};

/* Returns its end. */
static inline u8 *wire_write_varint(u8 *next, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*next++ = (u8)(value | 0x80);
	*next++ = (u8)value;
	return next;
}

static inline void wire_put_varint(byte_vec *out, u64 value)
{
	u8 *end = wire_write_varint(vec_extend(out, WIRE_LONGEST_VARINT), value);

	out->len = (size_t)(end - out->items);
}

static inline void wire_put_number(byte_vec *out, u32 field, u64 value)
{
	wire_put_varint(out, field << 3 | WIRE_VARINT);
	wire_put_varint(out, value);
}

/* Starts a field of @size bytes, and returns the room for them. */
static inline u8 *wire_put_room(byte_vec *out, u32 field, size_t size)
{
	wire_put_varint(out, field << 3 | WIRE_BYTES);
	wire_put_varint(out, size);
	return vec_extend(out, size);
}

static inline void wire_put_bytes(byte_vec *out, u32 field, const byte_vec *bytes)
{
	memcpy(wire_put_room(out, field, bytes->len), bytes->items, bytes->len);
}

static inline void wire_put_string(byte_vec *out, u32 field, const char *text)
{
	size_t length = strlen(text);

	memcpy(wire_put_room(out, field, length), text, length);
}

/* False at the end, and on damage, which also fails the cursor. Inlined, that stays in registers.
 */
static inline __attribute__((always_inline)) bool wire_next(struct cursor *message,
							    struct wire_field *field)
{
	u64 tag, size = 0;

	if (!cursor_left(message))
		return false;
	tag = cursor_uleb(message);
	*field = (struct wire_field){ tag >> 3, tag & 7 };
	if (field->type == WIRE_VARINT)
		field->value = cursor_uleb(message);
	else if (field->type == WIRE_BYTES)
		size = cursor_uleb(message);
	else if (field->type == WIRE_FIXED64)
		field->value = cursor_u64(message);
	else if (field->type == WIRE_FIXED32)
		field->value = cursor_u32(message);
	else
		cursor_fail(message);
	field->bytes.at = message->at;
	cursor_take(message, size);
	field->bytes.end = message->at;
	if (!field->number)
		cursor_fail(message);
	return !message->failed;
}
