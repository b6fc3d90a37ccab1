/* Names in the kernel, its modules and its BPF programs, from /proc/kallsyms. */
#pragma once

#include "base/cursor.h"
#include "base/interner.h"
#include "symbol/names.h"

struct kernel_symbol {
	u64 start;
	u32 name, component; /* offsets in the text */
};

/* Code that the kernel announced during the run. Unlike kallsyms, it gives a size. */
struct kernel_code {
	u64 start, size;
	char name[128];
};

/* All zeroes is a table that has not been read yet. */
struct kernel_symbols {
	VEC(struct kernel_symbol) symbols;
	VEC(char) text;
	u64 core_start, core_end;
	u64 modules_hash; /* of the modules that were loaded then */
	bool was_read, hidden;
	VEC(struct kernel_code) announced; /* oldest first */
};

void kernel_symbols_deinit(struct kernel_symbols *kernel);

void kernel_symbols_announce(struct kernel_symbols *kernel, const struct kernel_code *code);
void kernel_symbols_name(struct kernel_symbols *kernel, const u64_vec *addresses,
			 struct names *names);

/* The steps of reading kallsyms. */
void kernel_symbols_add_line(struct kernel_symbols *kernel, struct cursor line);
void kernel_symbols_sort(struct kernel_symbols *kernel);
