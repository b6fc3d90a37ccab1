/* Lines and inlined functions, a unit at a time: from DWARF, or else from Go's own table. */
#pragma once

#include "tables/symbol_index.h"
#include "worker/elf_file.h"
#include "worker/go_table.h"
#include "worker/unit_builder.h"

typedef VEC(struct unit_range) unit_ranges;

/* A unit's id is the offset of its DIE. */
void list_dwarf_units(const struct elf_set *set, Dwarf *dwarf, unit_ranges *ranges);
void decode_dwarf_unit(const struct elf_set *set, Dwarf *dwarf, u64 id, struct unit_builder *unit);

/* A unit is a run of functions, and its id the number of the first. */
void list_go_units(const struct go_table *table, unit_ranges *ranges);
void decode_go_unit(const struct go_table *table, u64 id, struct unit_builder *unit);
