/*
 * The names in one ELF file. Its index is loaded once, and a unit is decoded when an address in it
 * is first asked for. The units decoded so far, by any run, are one entry of the disk cache.
 */
#pragma once

#include "symbol/debug_files.h"
#include "symbol/split_files.h"
#include "symbol/unit_store.h"
#include "tables/symbol_index.h"

/* A binary and its debug files, open. Getting this far takes no worker, but may take a download. */
struct symbol_files {
	struct source source;
	bool has_dwarf;
	char *fault;	     /* see struct debug_search */
	struct error *error; /* if the binary could not be opened */
};

void symbol_files_init(struct symbol_files *files, const struct debug_search *search,
		       struct binary *binary, struct cache *cache);
void symbol_files_deinit(struct symbol_files *files);

struct file_symbols {
	struct fetcher *fetcher;
	const struct debug_search *search;
	struct source source; /* kept open only if there are units to decode */
	bool has_dwarf, lacks_debug_file;
	u64 searched_ns;
	struct symbol_index index;
	struct unit_store units;
	struct packages packages;
	u64_vec skeletons; /* split units that have had to do without their file */
	bool units_loaded, units_changed, units_failed;
	char *fault; /* the first reason why debug information is not read: "cause; cure" */
	bool has_warned, was_read_again;
	char *path;
	char *debug_path; /* of the separate debug file, or NULL */
};

/* A file that cannot be read gets a warning, and its addresses are named by offset. */
void file_symbols_init(struct file_symbols *symbols, struct fetcher *fetcher,
		       const struct debug_search *search, struct binary *binary);
/* The same, taking files that are open already. */
void file_symbols_init_from(struct file_symbols *symbols, struct fetcher *fetcher,
			    const struct debug_search *search, struct symbol_files files);
/* Stores new units in the cache. By now the binary may be gone. */
void file_symbols_deinit(struct file_symbols *symbols);

void file_symbols_name(struct file_symbols *symbols, const u64_vec *offsets, struct names *names);

/* Makes sure of the units that hold @offsets. */
void file_symbols_load_units(struct file_symbols *symbols, const u64_vec *offsets);
/* Decodes enough of the units to find @fault, if there is likely to be one. */
void file_symbols_check(struct file_symbols *symbols);

size_t file_symbols_memory(const struct file_symbols *symbols);

/* For its own files. The first two take @fault, and only the second warns. */
void file_symbols_note(struct file_symbols *symbols, char *fault);
void file_symbols_warn(struct file_symbols *symbols, char *fault);
void file_symbols_warn_of_damage(struct file_symbols *symbols, const flat_strings *damage);
