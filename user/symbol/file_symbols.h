/* The names in one ELF file. */
#pragma once

#include "binary/loader.h"
#include "symbol/names.h"
#include "symbol/symbol_index.h"

struct file_symbols {
	byte_vec flat;
	struct symbol_index index;
};

/* A file that cannot be read gets a warning, and its addresses are named by offset. */
void file_symbols_init(struct file_symbols *symbols, struct loader *loader, struct binary *binary);
void file_symbols_deinit(struct file_symbols *symbols);

void file_symbols_name(struct file_symbols *symbols, struct binary *binary, const u64_vec *offsets,
		       struct names *names);
size_t file_symbols_memory(const struct file_symbols *symbols);
