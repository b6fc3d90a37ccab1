/*
 * A debug file with its DWARF inflated, which the cache keeps. Inflating it all is most of what one
 * more unit costs, and half of the warm runs on a Python process meet a new unit of libc. The copy
 * is made a piece at a time, and then read in the file's place, so it is never whole in memory.
 */
#pragma once

#include "worker/elf_file.h"
#include "worker/outlet.h"

/* Fails if anything is wrong with the debug file, which only that file itself can then explain. */
struct error *build_inflated_copy(struct elf_set *set, struct outlet *outlet);
