/* The rule of a frame that takes @size bytes; RULE_FULL where a row cannot hold that. */
#pragma once

#include "worker/row_builder.h"

/* Its return address is at the CFA + @return_at. */
struct unwind_rule rule_with_record(enum rule_kind kind, s64 size, s64 return_at, enum fp_place fp);
/* That is still in the register with this @number. */
struct unwind_rule rule_with_link(s64 size, u64 number, enum fp_place fp);
