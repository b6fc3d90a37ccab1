#include "parse/pprof_messages.h"

#include "format/pprof_fields.h"

enum location_field {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE,
};

static u64 number_of(struct cursor *message, const struct wire_field *field)
{
	if (field->type != WIRE_VARINT)
		cursor_fail(message);
	return field->value;
}

void pprof_unpack_numbers(struct cursor *message, void *numbers, size_t count)
{
	struct wire_field field;

	memset(numbers, 0, count * sizeof(u64));
	while (wire_next(message, &field))
		if (field.number <= count)
			((u64 *)numbers)[field.number - 1] = number_of(message, &field);
}

static void unpack_inner(struct cursor *message, struct wire_field *field, void *numbers,
			 size_t size)
{
	pprof_unpack_numbers(&field->bytes, numbers, size / sizeof(u64));
	if (field->type != WIRE_BYTES || field->bytes.failed)
		cursor_fail(message);
}

/* A field that repeats may hold one number, or many that are packed. */
static void unpack_repeated(struct cursor *message, const struct wire_field *field,
			    u64_vec *numbers)
{
	struct cursor packed = field->bytes;
	u64 *next;

	if (field->type != WIRE_BYTES)
		vec_push(numbers, number_of(message, field));
	next = vec_reserve(numbers, numbers->len + cursor_left(&packed)) + numbers->len;
	while (cursor_left(&packed))
		*next++ = cursor_uleb(&packed);
	numbers->len = next - numbers->items;
	if (packed.failed)
		cursor_fail(message);
}

void pprof_unpack_location(struct cursor *message, struct pprof_location *location)
{
	struct wire_field field;

	location->id = location->mapping = location->address = location->lines.len = 0;
	while (wire_next(message, &field)) {
		if (field.number == LOCATION_ID)
			location->id = number_of(message, &field);
		else if (field.number == LOCATION_MAPPING)
			location->mapping = number_of(message, &field);
		else if (field.number == LOCATION_ADDRESS)
			location->address = number_of(message, &field);
		else if (field.number == LOCATION_LINE)
			unpack_inner(message, &field, vec_extend(&location->lines, 1),
				     sizeof(struct pprof_line));
	}
}

void pprof_location_deinit(struct pprof_location *location)
{
	vec_deinit(&location->lines);
}

void pprof_unpack_sample(struct cursor *message, struct pprof_sample *sample)
{
	struct wire_field field;

	sample->locations.len = sample->values.len = sample->labels.len = 0;
	while (wire_next(message, &field)) {
		if (field.number == PPROF_SAMPLE_LOCATIONS)
			unpack_repeated(message, &field, &sample->locations);
		else if (field.number == PPROF_SAMPLE_VALUES)
			unpack_repeated(message, &field, &sample->values);
		else if (field.number == PPROF_SAMPLE_LABEL)
			unpack_inner(message, &field, vec_extend(&sample->labels, 1),
				     sizeof(struct pprof_label));
	}
}

void pprof_sample_deinit(struct pprof_sample *sample)
{
	vec_deinit(&sample->locations);
	vec_deinit(&sample->values);
	vec_deinit(&sample->labels);
}
