/*
 * Streams indented JSON. Start with { .out = stream }. @key is NULL at the top and in arrays.
 * Write errors stay in the stream, for whoever closes it.
 */
#pragma once

#include <stdio.h>

#include "base/compiler.h"

struct json_writer {
	FILE *out;
	bool compact; /* all on one line, without blanks */
	u32 depth;
	bool has_members; /* of the innermost open object or array */
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

void json_uint(struct json_writer *json, const char *key, u64 value);
/* On one line. */
void json_uint_array(struct json_writer *json, const char *key, const u32 *values, size_t count);
/* null if @value is not finite. */
void json_double(struct json_writer *json, const char *key, double value);
/* Takes any bytes. The result is valid UTF-8, and safe on a terminal and in a <script>. */
void json_string(struct json_writer *json, const char *key, const char *value);
/* @value is JSON already. */
void json_verbatim(struct json_writer *json, const char *key, const char *value);
void json_bool(struct json_writer *json, const char *key, bool value);
