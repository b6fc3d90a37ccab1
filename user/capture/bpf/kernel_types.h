/*
 * The few of the kernel's types that our BPF programs name, as a BTF file of their own.
 *
 * To relocate the programs, libbpf goes through all of the kernel's types once for each of ours,
 * which is a quarter of the CPU time of a short run. Given this extract, it has little to search.
 */
#pragma once

#include "files/cache.h"

/*
 * A descriptor of the extract for the BPF object in @elf, from the cache or made now; or -1, and
 * libbpf does without.
 */
int kernel_types_open(struct cache *cache, struct cursor elf);
