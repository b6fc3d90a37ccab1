/* The index of a .dwp file: DWARF 5, section 7.3.5, and the version 2 that GNU made for DWARF 4. */
#pragma once

#include "base/cursor.h"

enum split_section {
	SPLIT_INFO,
	SPLIT_ABBREV,
	SPLIT_STR_OFFSETS,
	SPLIT_RNGLISTS,
	SPLIT_STR,
	SPLIT_SECTIONS,
};

enum package_result {
	PACKAGE_HAS_UNIT,
	PACKAGE_LACKS_UNIT,
	PACKAGE_DAMAGED,
};

/* Narrows @sections to the parts that the index in @bytes gives to the unit with @id. */
enum package_result narrow_to_unit(struct cursor bytes, u64 id,
				   struct cursor sections[static SPLIT_SECTIONS]);
