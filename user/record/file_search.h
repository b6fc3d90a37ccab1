/* Finds the program or library that a user means by a path, or by a name like "bash" or "libc". */
#pragma once

#include "base/error.h"
#include "process/pinning.h"

struct file_search {
	struct binaries *binaries;
	struct code_owner owner; /* its mappings and its root come first; pid 0 for none */
	const char *command;	 /* the program that we are about to run, or NULL */
};

struct error *find_file(const struct file_search *search, const char *name, struct binary **binary);
