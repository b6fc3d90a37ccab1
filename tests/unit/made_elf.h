/* Small ELF files, made in memory. */
#pragma once

#include <elf.h>

#include "base/io.h"

struct made_section {
	const char *name;
	const void *bytes;
	size_t size;
};

/* For x86-64. The whole file is one executable segment, so an address is also an offset. */
void made_elf_put(byte_vec *file, const struct made_section *sections, size_t count);

/* Where the first section of such a file starts. */
#define MADE_ELF_START 128

/* A descriptor for a file that holds these bytes. */
int file_in_memory(const void *bytes, size_t size);
