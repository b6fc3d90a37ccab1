/* DWARF that is made of borrowed sections, or of parts of them. libdw reads only whole ELF files.
 */
#pragma once

#include <elfutils/libdw.h>
#include <libelf.h>

#include "base/cursor.h"

struct borrowed_section {
	const char *name;
	struct cursor bytes; /* which outlive the view */
};

struct dwarf_view {
	Dwarf *dwarf;
	Elf *elf;
	u8 *headers;
};

/* False if libdw refuses it. Call _deinit even then. All zeroes is a view of nothing. */
bool dwarf_view_init(struct dwarf_view *view, const struct borrowed_section *sections,
		     size_t count);
void dwarf_view_deinit(struct dwarf_view *view);
