/* CPython's tables from a position in bytecode to a line. */
#pragma once

#include "base/cursor.h"

/* @table is of version 3.@minor, or the start of one that @is_cut. 0 if it has no line there, or
 * ends before. */
u32 python_line_at(struct cursor table, bool is_cut, u8 minor, u32 first_line, u32 position);
