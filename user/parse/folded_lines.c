#include "parse/folded_lines.h"

#include "base/log.h"

/* Far beyond any count, and far enough below 2^128 to take another digit. */
#define HUGE_MANTISSA ((unsigned __int128)1 << 120)
#define MAX_EXPONENT  400

static bool is_blank(u8 byte)
{
	return byte == ' ' || byte == '\t';
}

/* Appends digits to *mantissa, and returns how many there were. */
static s64 take_digits(struct cursor *word, unsigned __int128 *mantissa, s64 *exponent)
{
	s64 count = 0;

	for (; cursor_left(word) && *word->at >= '0' && *word->at <= '9'; word->at++, count++) {
		if (*mantissa < HUGE_MANTISSA)
			*mantissa = *mantissa * 10 + (*word->at - '0');
		else
			++*exponent;
	}
	return count;
}

/* 12, 0.5 or, as awk prints large numbers, 5e+09. One that is too large becomes the largest. */
static bool parse_count(struct cursor word, struct folded_count *count)
{
	unsigned __int128 billionths = 0;
	s64 exponent = 9, digits = take_digits(&word, &billionths, &exponent), decimals = 0;

	if (cursor_accept(&word, "."))
		decimals = take_digits(&word, &billionths, &exponent);
	if (cursor_accept(&word, "e") || cursor_accept(&word, "E")) {
		bool negative = !cursor_accept(&word, "+") && cursor_accept(&word, "-");
		u64 power = cursor_number(&word, 10);

		if (power > MAX_EXPONENT)
			return false;
		exponent += negative ? -(s64)power : (s64)power;
	}
	if (word.failed || cursor_left(&word) || !(digits + decimals))
		return false;
	for (exponent -= decimals; exponent < 0; exponent++)
		billionths /= 10;
	for (; exponent > 0 && billionths < HUGE_MANTISSA; exponent--)
		billionths *= 10;
	*count = (struct folded_count){ (u64)MIN(billionths / WHOLE_COUNT, UINT64_MAX),
					(u32)(billionths % WHOLE_COUNT) };
	return true;
}

bool take_folded_count(struct cursor *line, struct folded_count *count)
{
	struct cursor rest = *line, word;

	/* A semicolon is in no count, and spares a search of the whole line. */
	while (cursor_left(&rest) && !is_blank(rest.end[-1]))
		if (*--rest.end == ';')
			return false;
	word = cursor_from(*line, cursor_left(&rest));
	cursor_trim_blanks(&rest);
	if (!cursor_left(&rest) || !parse_count(word, count))
		return false;
	*line = rest;
	return true;
}

/* A thread may be called "#1", so what is plainly a stack is not a comment. */
static bool is_comment(struct cursor line)
{
	struct folded_count count;

	return cursor_accept(&line, "#") &&
	       (!take_folded_count(&line, &count) || is_blank(*line.at) || *line.at == '#' ||
		!memchr(line.at, ';', cursor_left(&line)));
}

bool next_folded_line(struct lines *lines, struct cursor *line)
{
	while (lines_next(lines, line))
		if (!is_comment(*line))
			return true;
	return false;
}

bool has_folded_lines(struct cursor text)
{
	struct lines lines = { text };
	struct cursor line;
	struct folded_count count;

	while (next_folded_line(&lines, &line))
		if (!take_folded_count(&line, &count))
			return false;
	return true;
}

/*
 * A name may end in a number, but not on nine lines of ten. The tenth keeps a differential file
 * with a damaged line from passing for a plain one.
 */
struct error *check_folded_columns(const char *name, struct cursor text, enum folded_column column)
{
	struct lines lines = { text };
	struct folded_count before, after;
	u64 all = 0, with_two = 0;
	struct cursor line;
	bool is_differential;

	for (; next_folded_line(&lines, &line); all++)
		with_two += take_folded_count(&line, &after) && take_folded_count(&line, &before);
	is_differential = all && 10 * with_two >= 9 * all;

	if (is_differential && column == ONLY_COUNT)
		return error_new("it is a differential file, with two counts on each line; "
				 "give it alone to profile diff, or, if the first is part of "
				 "a name, put a ';' after it");
	if (!is_differential && column != ONLY_COUNT)
		return error_new("it is not a differential file, with two counts on each line; "
				 "give profile diff both BEFORE and AFTER");
	if (!is_differential && 2 * with_two > all)
		log_warning("%s: most lines end in two numbers, and the first is taken for part "
			    "of a name; if it is a differential file, mend the lines that have one",
			    name);
	return NULL;
}
