/* The lines of a file of folded stacks, and the counts at their ends. */
#pragma once

#include "base/user_text.h"
#include "parse/readers.h"

struct folded_count {
	u64 whole;
	u32 billionths;
};

/* The next line that says something. */
bool next_folded_line(struct lines *lines, struct cursor *line);
/* Takes a count, and the blanks before it, off the end of @line. Something must be left. */
bool take_folded_count(struct cursor *line, struct folded_count *count);
/* Whether the file has as many counts on a line as @column implies. @name is for a warning. */
struct error *check_folded_columns(const char *name, struct cursor text, enum folded_column column);
