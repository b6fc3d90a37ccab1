/* Sections compressed with zlib or zstd. Before 0.189, libelf knows only the first. */
#pragma once

#include "worker/elf_file.h"

/*
 * From now on libelf, and so libdw, gives the section's plain contents. Returns NULL, or what is
 * wrong with the section: "is truncated".
 */
const char *inflate_section(const struct section *section);
/* Must come before elf_end(). */
void free_inflated_sections(Elf *elf);
