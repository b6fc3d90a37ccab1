/* Names in the kernel, its modules and its BPF programs, from the kernel or from /proc/kallsyms. */
#pragma once

#include "symbol/kallsyms.h"
#include "symbol/kernel_lookup.h"
#include "tables/names.h"

/* Code that the kernel announced during the run. Unlike kallsyms, it gives a size. */
struct kernel_code {
	u64 start, size;
	char name[128];
};

/* Set the first two, and zero the rest to start. */
struct kernel_symbols {
	struct cache *cache; /* or NULL */
	bool may_use_bpf;    /* until the first question */
	bool has_lookup;
	struct kernel_lookup lookup;
	struct kallsyms listed;		   /* once the lookup has not sufficed */
	VEC(struct kernel_code) announced; /* oldest first */
};

void kernel_symbols_deinit(struct kernel_symbols *kernel);

void kernel_symbols_announce(struct kernel_symbols *kernel, const struct kernel_code *code);
void kernel_symbols_name(struct kernel_symbols *kernel, const u64_vec *addresses,
			 struct names *names);
