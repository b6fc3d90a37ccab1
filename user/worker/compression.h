/* Sections compressed with zlib or zstd. Before 0.189, libelf knows only the first. */
#pragma once

#include <gelf.h>

/*
 * From now on libelf, and so libdw, gives the section's plain contents. Returns NULL, or what is
 * wrong with the section: "is truncated".
 */
const char *inflate_section(Elf *elf, Elf_Scn *scn, const char *name);
/* Must come before elf_end(). */
void free_inflated_sections(Elf *elf);
