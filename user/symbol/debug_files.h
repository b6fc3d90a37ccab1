/* Finds the separate debug file of a binary, and the file that dwz split from that. */
#pragma once

#include "binary/fetcher.h"
#include "symbol/debuginfod.h"
#include "symbol/settings.h"

struct debug_search {
	const struct symbol_settings *settings;
	struct debuginfod *debuginfod; /* or NULL */
	bool quiet;
	bool *lacks_file; /* set if a server would be asked, were there one; or NULL */
};

/* Adds what it finds to @source. Returns whether there is DWARF, in any of its files. */
bool find_debug_files(const struct debug_search *search, struct source *source);
/* Whether that would ask debuginfod, which this does not. */
bool needs_download(const struct symbol_settings *settings, struct binary *binary);
/* Where the debug file of @source is, for the caller to free; NULL if it has none. */
char *debug_file_path(const struct source *source);
