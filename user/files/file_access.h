/* The steps that lead to a target's file. Each may wait for its file system: see opener.h. */
#pragma once

#include <sys/stat.h>

#include "files/elf_links.h"

struct file_facts {
	struct stat status;
	struct elf_links links;
	bool is_elf;
	bool has_crc;
	u32 crc;
};

/* An O_PATH descriptor, or -1. @root_fd stands for the root, unless it is -1. */
int resolve_in_root(int root_fd, const char *path, u64 resolve_flags);
/* Opens an O_PATH descriptor for reading, or gives -1. */
int reopen_for_reading(int path_fd);
/* The checksum takes the whole file to be read. */
bool file_facts_read(int fd, bool wants_crc, struct file_facts *facts);
