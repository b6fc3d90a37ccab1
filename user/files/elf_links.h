/*
 * What an ELF file says of its identity and of its debug files. This is all of ELF that the
 * privileged process reads itself: with it, a warm cache needs no worker.
 */
#pragma once

#include "base/cursor.h"

#define MAX_BUILD_ID_SIZE  64
#define BUILD_ID_TEXT_SIZE (2 * MAX_BUILD_ID_SIZE + 1)

/* Strings are empty for what the file lacks. Build IDs are in hex. */
struct elf_links {
	char build_id[BUILD_ID_TEXT_SIZE];
	char debug_link[256]; /* .gnu_debuglink: a file's name */
	u32 debug_crc;
	char shared_link[1024]; /* .gnu_debugaltlink or .debug_sup: where dwz moved things */
	char shared_build_id[BUILD_ID_TEXT_SIZE];
	bool has_dwarf, has_compressed_dwarf;
};

/* False if it is not a little-endian ELF file. Reads with pread(), and only a bounded amount. */
bool elf_links_read(int fd, struct elf_links *links);
