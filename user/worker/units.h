/* Lines and inlined functions, a unit at a time: from DWARF, or else from Go's own table. */
#pragma once

#include "tables/symbol_index.h"
#include "worker/elf_file.h"
#include "worker/go_table.h"
#include "worker/unit_builder.h"

typedef VEC(struct unit_range) unit_ranges;

struct unit_list {
	unit_ranges ranges;
	VEC(struct split_unit) split_units;
	struct string_pool split_names;
	const char *fault; /* why some are missing, or NULL */
};

/* A unit's id is the offset of its DIE. @split_fd is a file that may have its entries, or -1. */
void list_dwarf_units(struct elf_set *set, Dwarf *dwarf, struct unit_list *list);
void decode_dwarf_unit(struct elf_set *set, Dwarf *dwarf, u64 id, int split_fd,
		       struct unit_builder *unit);

/* A unit is a run of functions, and its id the number of the first. */
void list_go_units(const struct go_table *table, unit_ranges *ranges);
void decode_go_unit(const struct go_table *table, u64 id, struct unit_builder *unit);
