/* Finds the files that may hold a unit of split DWARF. Only a worker can tell whether one does. */
#pragma once

#include "binary/fetcher.h"
#include "symbol/debug_places.h"

/* The .dwp files of one binary. They stay open, since each serves all its units. */
struct packages {
	VEC(struct split_file) files;
	bool are_known;
};

/* Leaves them to be looked for again. */
void packages_deinit(struct packages *packages);

/* Goes through the packages, and then through the places of one .dwo file. */
struct split_search {
	const struct packages *packages;
	struct debug_places places;
	size_t tried;
	struct split_file object;
	char *path; /* where the compiler put the .dwo file */
};

/* @folder is where the unit was compiled, and @name is from there. */
void split_search_init(struct split_search *search, struct packages *packages,
		       struct debug_places nowhere, const char *folder, const char *name);
void split_search_deinit(struct split_search *search);
/* NULL at the end. It lasts until the next call. Its descriptor is -1 if it cannot be used. */
const struct split_file *split_search_next(struct split_search *search);
