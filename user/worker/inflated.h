/*
 * A file's compressed DWARF as an ELF file of its own, not compressed. Inflating it all is most of
 * what one more unit costs, so the cache keeps this copy for later runs.
 */
#pragma once

#include "worker/elf_file.h"

/* Writes the INFLATED_PIECE_SIZE bytes at @offset, or fewer at the end. libdw must have @elf open.
 */
void build_inflated_piece(Elf *elf, u64 offset, byte_vec *piece);
