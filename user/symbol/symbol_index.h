/* What a worker finds out about the functions of one file, as flat tables. */
#pragma once

#include "binary/flat.h"
#include "binary/segment.h"

/* Sorted by start, and without overlaps. */
struct symbol {
	u64 start;
	u32 size;
	u32 name;	  /* demangled */
	u32 linkage_name; /* as the file has it */
	u32 reserved;
};

/* The arrays, in their order in the flat tables. */
struct symbol_index {
	FLAT_ARRAY(struct segment) segments;
	FLAT_ARRAY(struct symbol) symbols;
	flat_strings strings;
};

/* The index points into @flat. Damage gives an empty one. */
void symbol_index_init(struct symbol_index *index, const byte_vec *flat);

const struct symbol *symbol_index_find(const struct symbol_index *index, u64 address);
