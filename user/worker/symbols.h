#pragma once

#include "worker/elf_file.h"
#include "worker/outlet.h"

/* Writes a struct symbol_index. */
void build_symbol_index(struct elf_set *set, struct outlet *outlet);
/* Writes the id and the struct unit of each of @ids, which come from the index. */
void build_units(struct elf_set *set, const u64_vec *ids, int split_fd, byte_vec *flat);
/* Where the main file has code: unlike a segment, a section holds nothing else. */
void list_code_sections(const struct elf_set *set, byte_vec *flat);
