/* Where the code of an entry is. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"
#include "worker/dwarf_attributes.h"

struct code_range {
	u64 start, end;
};

typedef VEC(struct code_range) code_ranges;

/* What the entries of a split unit refer to, and libdw cannot reach from them. */
struct split_tables {
	u16 version;
	u8 address_size, offset_size;
	u64 base;		 /* the skeleton's lowest address */
	struct cursor addresses; /* the unit's part of .debug_addr */
	struct cursor lists;	 /* of .debug_rnglists.dwo; or before DWARF 5, of .debug_ranges */
};

/* Replaces @ranges. @split is NULL unless @die is in a split unit. False if there is damage. */
bool read_code_ranges(Dwarf_Die *die, const struct split_tables *split, code_ranges *ranges);
