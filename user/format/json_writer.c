#include "format/json_writer.h"

#include <math.h>
#include <stdlib.h>

#include "format/text.h"

static void write_quoted(FILE *out, const char *text)
{
	fputc('"', out);
	while (*text) {
		const char *start = text;
		u32 character = text_decode(&text);

		if (character == '"' || character == '\\')
			fprintf(out, "\\%c", (char)character);
		else if (text_is_control(character) || character == '<' ||
			 character == REPLACEMENT_CHARACTER)
			fprintf(out, "\\u%04x", character);
		else
			fwrite_unlocked(start, 1, (size_t)(text - start), out);
	}
	fputc('"', out);
}

static void new_line(struct json_writer *json)
{
	if (json->compact)
		return;
	putc_unlocked('\n', json->out);
	for (u32 i = 0; i < 2 * json->depth; i++)
		putc_unlocked(' ', json->out);
}

static void begin_value(struct json_writer *json, const char *key)
{
	if (json->depth) {
		if (json->has_members)
			putc_unlocked(',', json->out);
		new_line(json);
	}
	json->has_members = true;
	if (key) {
		write_quoted(json->out, key);
		fputs(json->compact ? ":" : ": ", json->out);
	}
}

static void begin_container(struct json_writer *json, const char *key, char bracket)
{
	begin_value(json, key);
	fputc(bracket, json->out);
	json->depth++;
	json->has_members = false;
}

static void end_container(struct json_writer *json, char bracket)
{
	json->depth--;
	if (json->has_members)
		new_line(json);
	fputc(bracket, json->out);
	json->has_members = true;
	if (!json->depth)
		fputc('\n', json->out);
}

void json_begin_object(struct json_writer *json, const char *key)
{
	begin_container(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
	end_container(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
	begin_container(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
	end_container(json, ']');
}

/* Stacks and nodes are millions of numbers, and fprintf() would take most of their time. */
static void put_digits(FILE *out, u64 value)
{
	char digits[sizeof("18446744073709551615")], *end = digits + sizeof(digits), *first = end;

	do {
		*--first = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	while (first < end)
		putc_unlocked(*first++, out);
}

void json_uint(struct json_writer *json, const char *key, u64 value)
{
	begin_value(json, key);
	put_digits(json->out, value);
}

void json_uint_array(struct json_writer *json, const char *key, const u32 *values, size_t count)
{
	begin_value(json, key);
	fputc('[', json->out);
	for (size_t i = 0; i < count; i++) {
		if (i) {
			putc_unlocked(',', json->out);
			putc_unlocked(' ', json->out);
		}
		put_digits(json->out, values[i]);
	}
	fputc(']', json->out);
}

void json_double(struct json_writer *json, const char *key, double value)
{
	char text[32];

	/* 17 digits always read back the same, but make 0.1 into 0.10000000000000001. */
	snprintf(text, sizeof(text), "%.15g", value);
	if (strtod(text, NULL) != value)
		snprintf(text, sizeof(text), "%.17g", value);
	begin_value(json, key);
	fputs(isfinite(value) ? text : "null", json->out);
}

void json_string(struct json_writer *json, const char *key, const char *value)
{
	begin_value(json, key);
	write_quoted(json->out, value);
}

void json_verbatim(struct json_writer *json, const char *key, const char *value)
{
	begin_value(json, key);
	fputs(value, json->out);
}

void json_bool(struct json_writer *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs(value ? "true" : "false", json->out);
}
