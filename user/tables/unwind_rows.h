/* What a worker makes of a file's unwind information: rows, and nothing else. */
#pragma once

#include "tables/flat.h"
#include "unwind_row.h"

typedef FLAT_ARRAY(struct unwind_row) unwind_rows;

/* The rows point into @flat. */
unwind_rows unwind_rows_of(const byte_vec *flat);
struct unwind_rule unwind_rows_find(unwind_rows rows, u64 offset);
/* Leaves no rule pending between those offsets. */
void unwind_rows_settle(byte_vec *flat, u64 start, u64 end);
