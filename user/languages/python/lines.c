#include "languages/python/lines.h"

#include "script/python_layout.h"

#define NO_LINE INT64_MIN

/* Up to 3.9: pairs of how far on the next line starts, and how many lines on that is. */
static s64 by_line_starts(struct cursor table, bool is_cut, s64 line, u64 position)
{
	for (u64 start = 0; cursor_left(&table); line += (int8_t)cursor_u8(&table)) {
		start += cursor_u8(&table);
		if (start > position)
			return line;
	}
	return is_cut ? NO_LINE : line;
}

/* 3.10: pairs of a stretch of bytecode, and how many lines on it is. */
static s64 by_stretches(struct cursor table, s64 line, u64 position)
{
	for (u64 end = 0; cursor_left(&table);) {
		int8_t step;

		end += cursor_u8(&table);
		step = (int8_t)cursor_u8(&table);
		line += step == INT8_MIN ? 0 : step;
		if (end > position)
			return step == INT8_MIN || table.failed ? NO_LINE : line;
	}
	return NO_LINE;
}

/* Six bits at a time, the lowest first; and of those, the lowest is the sign. */
static s64 take_signed(struct cursor *table)
{
	u64 value = 0;
	u8 byte = 0x40;

	for (int shift = 0; (byte & 0x40) && shift < 36; shift += 6) {
		byte = cursor_u8(table);
		value |= (u64)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(s64)(value >> 1) : (s64)(value >> 1);
}

/* From 3.11: entries of several forms. Only the first byte of each has its top bit set. */
static s64 by_locations(struct cursor table, s64 line, u64 position)
{
	enum {
		SAME_LINE = 10,
		TWO_LINES_ON = 12,
		NO_COLUMNS,
		LONG_FORM,
		NO_LOCATION
	};

	for (u64 end = 0; cursor_left(&table);) {
		u8 first = cursor_u8(&table), form = first >> 3 & 15;

		if (!(first & 0x80))
			continue;
		if (form == NO_COLUMNS || form == LONG_FORM)
			line += take_signed(&table);
		else if (form >= SAME_LINE && form <= TWO_LINES_ON)
			line += form - SAME_LINE;
		end += PYTHON_CODE_UNIT * ((first & 7) + 1ULL);
		if (end > position)
			return form == NO_LOCATION || table.failed ? NO_LINE : line;
	}
	return NO_LINE;
}

u32 python_line_at(struct cursor table, bool is_cut, u8 minor, u32 first_line, u32 position)
{
	s64 line = minor <= 9	 ? by_line_starts(table, is_cut, first_line, position)
		   : minor == 10 ? by_stretches(table, first_line, position)
				 : by_locations(table, first_line, position);

	return line > 0 && line <= INT32_MAX ? (u32)line : 0;
}
