/*
 * Asks the kernel for the name of one address, through a BPF program that formats it with "%pS".
 * That takes microseconds, where all of /proc/kallsyms takes 50 ms and 5 MB. The program is
 * attached to nothing: it runs only inside our own system call.
 */
#pragma once

#include "base/compiler.h"

struct kernel_lookup {
	int program, exchange; /* -1 if it could not be loaded */
};

/* The kernel's own limits, with their NULs. */
struct kernel_name {
	char function[512];
	char module[64]; /* in brackets; or empty */
};

void kernel_lookup_init(struct kernel_lookup *lookup);
void kernel_lookup_deinit(struct kernel_lookup *lookup);

/* False if the kernel has no name for it, or cannot be asked. */
bool kernel_lookup_find(const struct kernel_lookup *lookup, u64 address, struct kernel_name *name);
