/*
 * Split DWARF. The binary keeps a skeleton of each unit, with its lines and addresses, and the
 * entries are in a .dwo file, or in a .dwp that packs those. libdw joins the two only if it can
 * open the file itself, which a worker cannot; and before 0.191 it knows no packages.
 */
#pragma once

#include "worker/dwarf_ranges.h"
#include "worker/dwarf_view.h"

struct split_dwarf {
	struct dwarf_view view;
	Dwarf_Die top;
	struct split_tables tables;
};

/* The name of the .dwo file; NULL if @unit is no skeleton. */
const char *split_file_name(Dwarf_Die *unit);

/*
 * Finds the unit that has the id of @skeleton in @file. Returns NULL, or what is wrong with the
 * file: "is from another build". Call _deinit either way.
 */
const char *split_dwarf_init(struct split_dwarf *split, Dwarf_Die *skeleton, Elf *file);
void split_dwarf_deinit(struct split_dwarf *split);
