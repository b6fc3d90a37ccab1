/*
 * A file's compressed DWARF as an ELF file of its own, not compressed. Inflating it all is most of
 * what one more unit costs, so the cache keeps this copy for later runs. Half of the warm runs on a
 * Python process meet a new unit of libc, and without the copy they take half as much CPU and
 * memory again.
 */
#pragma once

#include "worker/elf_file.h"

/* Writes INFLATED_PIECE_SIZE bytes from @offset, or fewer at the end. libdw has @elf open. */
void build_inflated_piece(Elf *elf, u64 offset, byte_vec *piece);
