#pragma once

#include "worker/elf_file.h"

/* Writes a struct symbol_index. */
void build_symbol_index(struct elf_set *set, byte_vec *flat);
