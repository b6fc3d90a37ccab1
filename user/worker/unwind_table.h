#pragma once

#include "worker/elf_file.h"

/* Writes the file's array of struct unwind_row. */
void build_unwind_table(struct elf_set *set, byte_vec *flat);
/* The same with nothing pending: all is derived, and the debug file is heard too. */
void build_thorough_table(struct elf_set *set, byte_vec *flat);
