/* The JITs that can write a perf map, and what each must be told. */
#pragma once

#include "process/address_space.h"
#include "script/description.h"

struct jit {
	const char *file; /* how the name of one of its files starts */
	const char *name;
	enum language language; /* if its frames may be read, so that it needs none of this */
	const char *flag;	/* an argument, or a variable of its environment */
	/* If the flag does not make it write a perf map, "TOOL PID REQUEST" does. */
	const char *map_tool, *map_request;
};

/* By a file's name without its folder; NULL if it belongs to none. */
const struct jit *jit_of_file(const char *file);
/* By the files that a process has mapped; NULL likewise. */
const struct jit *jit_of_space(const struct address_space *space);
