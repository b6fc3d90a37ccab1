/*
 * A row of numbers as one JSON string, for viewer/letters.js to read. A number is written in base
 * 26, the lowest digit first, and in capitals but for its last. That needs no commas, and takes
 * about half the room of an array.
 */
#pragma once

#include "base/vec.h"
#include "format/json_writer.h"

static inline void letters_add(byte_vec *letters, u64 number)
{
	for (; number >= 26; number /= 26)
		vec_push(letters, 'A' + number % 26);
	vec_push(letters, 'a' + number);
}

/* Leaves @letters empty, and freed. */
static inline void letters_write(struct json_writer *json, const char *key, byte_vec *letters)
{
	vec_push(letters, '\0');
	json_string(json, key, (const char *)letters->items);
	vec_deinit(letters);
}
