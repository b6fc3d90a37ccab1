/* What a worker finds out about the functions of one file, as flat tables. */
#pragma once

#include "tables/flat.h"
#include "tables/names.h"
#include "tables/segment.h"
#include "tables/stored_flat.h"
#include "tables/unit.h"

/* A function, or the part of one that another does not cover. Sorted, and without overlaps. */
struct symbol {
	u64 start;
	u32 size;
	u32 into_function; /* how far after the function's start this part begins */
	u32 name;	   /* demangled; empty if only unwind information knows the function */
	u32 linkage_name;  /* as the file has it */
};

/* A name that struct symbol has no room for, and by which a function may be asked for. Sorted. */
struct symbol_alias {
	u64 start;
	u32 name, linkage_name;
	u32 is_resolver;   /* an IFUNC. These are listed even if a symbol has the name. */
	u32 may_be_folded; /* it and the symbol may be two functions that had the same code */
};

/* Sorted. */
struct unit_range {
	u64 start, end;
	u64 unit; /* the id by which to ask for its struct unit */
};

/* A unit whose entries are in a file of their own. Sorted. */
struct split_unit {
	u64 unit;
	u32 folder, name; /* where it was compiled, and its .dwo file from there */
};

/* A few functions that follow each other, with all of their parts and names. */
struct symbol_page {
	FLAT_ARRAY(struct symbol) symbols;
	FLAT_ARRAY(struct symbol_alias) aliases;
	flat_strings strings;
};

/* Sorted. */
struct page_place {
	u64 start; /* of its first function */
	u32 offset, size;
	u64 checksum; /* since a file may change after it has been opened */
};

/*
 * The flat tables are the pages, then these arrays in their order, and last the u64 offset of
 * those. The pages are nearly all of it, 50 MB for a compiler's library, and few are ever needed.
 */
struct symbol_index {
	FLAT_ARRAY(struct segment) segments;
	FLAT_ARRAY(struct page_place) pages;
	FLAT_ARRAY(struct unit_range) unit_ranges;
	FLAT_ARRAY(struct split_unit) split_units;
	flat_strings split_names;
	flat_strings fault; /* why debug information that is there cannot be read, if so */

	struct stored_flat stored;
	byte_vec head, page; /* as they were read from that */
	const struct page_place *last_place;
	struct symbol_page last_page;
	bool has_lost_page;
};

/* Takes @stored. Damage gives an empty index. */
void symbol_index_init(struct symbol_index *index, struct stored_flat stored);
void symbol_index_deinit(struct symbol_index *index);
size_t symbol_index_memory(const struct symbol_index *index);

/* A page lasts until the next one is asked for. Damage gives an empty one. */
struct symbol_page symbol_index_page(struct symbol_index *index, size_t number);
/* The only one that may cover a link-time address. */
struct symbol_page symbol_index_page_for(struct symbol_index *index, u64 address);

/* By link-time address; NULL if nothing covers it. */
const struct symbol *symbol_page_find(const struct symbol_page *page, u64 address);
const struct unit_range *symbol_index_find_unit(const struct symbol_index *index, u64 address);
/* NULL if the unit is not split. */
const struct split_unit *symbol_index_find_split(const struct symbol_index *index, u64 unit);

/* Whether the functions of @unit are as long as their symbols. */
bool symbol_index_agrees_with(struct symbol_index *index, const struct unit *unit);

/*
 * The names to show for @symbol, so that they go with the lines and inlined frames of the function
 * @described. Of functions that were folded into one, debug information describes any.
 */
struct named_frame symbol_page_choose_name(const struct symbol_page *page,
					   const struct symbol *symbol,
					   struct named_frame described);

/* The link-time address of @offset. If it is in no segment, sets *address to the offset. */
static inline bool symbol_index_address(const struct symbol_index *index, u64 offset, u64 *address)
{
	*address = offset;
	return offset_to_address(index->segments.items, index->segments.len, offset, address);
}
