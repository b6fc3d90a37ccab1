/* The readers of each format. Their errors do not name the file; the caller's do. */
#pragma once

#include "base/cursor.h"
#include "parse/merge.h"

static inline string_id intern_cursor(struct profile *profile, struct cursor text)
{
	return cursor_left(&text)
		       ? intern_n(&profile->strings, (const char *)text.at, cursor_left(&text))
		       : 0;
}

/* Which count to take from lines like "main;work 12 15". */
enum folded_column {
	ONLY_COUNT,
	BEFORE_COUNT,
	AFTER_COUNT,
};

/* @text is UTF-8, or any bytes but NUL. On failure, *line is where, or 0 for the whole file. */
struct error *read_folded(struct merge *merge, struct cursor text, enum folded_column column,
			  u64 *line);
/* Whether each line ends in a count. */
bool has_folded_lines(struct cursor text);

/* By its first lines. Folded stacks could be made to look so. */
bool resembles_perf_script(struct cursor bytes);
/* @bytes and *line are as for read_folded(). */
struct error *read_perf_script(struct merge *merge, struct cursor bytes, u64 *line);

bool is_pprof(struct cursor bytes);
/* The time at which a pprof profile starts and ends; zeroes if it does not say. */
struct time_span pprof_span(struct cursor bytes);
bool pprof_has_timeline(struct cursor bytes);
struct error *read_pprof(struct merge *merge, struct cursor bytes);
