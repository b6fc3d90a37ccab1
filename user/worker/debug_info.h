/* The DWARF of a binary, from whichever of its files have it. */
#pragma once

#include "worker/elf_file.h"

/* That of the debug file, or else of the binary itself; NULL if there is none. */
Dwarf *open_debug_info(struct elf_set *set);

/* What keeps some or all of it from being read, for the caller to free; or NULL. */
char *find_debug_info_fault(struct elf_set *set);
