/*
 * The whole DWARF rule at one address, for the few frames that a table's row cannot describe. As
 * flat tables it is one array of operations for the CFA, then one for each register.
 */
#pragma once

#include "tables/flat.h"

/* As libdw gives it. A register without operations is not saved in this frame. */
struct dwarf_operation {
	u64 code; /* DW_OP_* */
	u64 first, second;
};
