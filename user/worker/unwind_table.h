#pragma once

#include "worker/elf_file.h"

/* Writes the file's array of struct unwind_row. */
void build_unwind_table(struct elf_set *set, byte_vec *flat);
/* The same with nothing pending: all is derived, and the debug file is heard too. */
void build_thorough_table(struct elf_set *set, byte_vec *flat);

/* Writes the rule at a file offset as tables/full_rule.h describes it, or nothing. */
void build_full_rule(struct elf_set *set, u64 offset, byte_vec *flat);
/* See tables/call_site.h. */
void build_call_site(struct elf_set *set, u64 offset, byte_vec *flat);
