#pragma once

#include "worker/elf_file.h"
#include "worker/outlet.h"

/* Writes the file's array of struct unwind_row. */
void build_unwind_table(struct elf_set *set, struct outlet *outlet);
/* The same with nothing pending: all is derived, and the debug file is heard too. */
void build_thorough_table(struct elf_set *set, struct outlet *outlet);
