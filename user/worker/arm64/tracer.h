/*
 * Finds the rules of code that has no CFI by following its instructions from where it is called.
 * That suits small, plain code: a path ends at whatever does more to sp than add a number to it.
 */
#pragma once

#include "worker/row_builder.h"

/* Adds rows for the functions that begin at @entries, and for those without rows that they call. */
void trace_functions(struct row_builder *builder, const u64_vec *entries);

/* By how many bytes an instruction lowers sp. False if it writes sp in some other way. */
bool frame_growth(u32 code, s32 *growth);
