/* Finds the separate debug file of a binary, and the file that dwz split from that. */
#pragma once

#include "binary/fetcher.h"
#include "symbol/debuginfod.h"
#include "symbol/settings.h"

#define RESTORE_DEBUG_FILE "restore the right one, or name its folder with --debug-dir"

struct debug_search {
	const struct symbol_settings *settings;
	struct debuginfod *debuginfod; /* or NULL */
	bool quiet;		       /* about local files, which an earlier search has told of */
	bool *lacks_file;	       /* set if a server would be asked, were there one; or NULL */
	char **fault; /* gets why a file was refused or is missed, to be freed; or NULL */
};

/* Adds what it finds to @source. Returns whether there is DWARF, in any of its files. */
bool find_debug_files(const struct debug_search *search, struct source *source);
/* Where the debug file of @source is, for the caller to free; NULL if it has none. */
char *debug_file_path(const struct source *source);
