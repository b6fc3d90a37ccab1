/* Reads saved profiles, telling their formats apart by content, and merges them into one. */
#pragma once

#include "parse/folder.h"
#include "parse/readers.h"

struct load_options {
	enum folded_column column;
	bool warn_if_empty;	    /* but never of an interval in a folder */
	struct merge_choice choice; /* whose range has no origin yet */
};

bool is_folder(const char *path);

/* "-" is stdin, and a folder stands for the daemon's files in it. The caller owns the profile. */
struct error *load_profiles(struct profile **profile, const char *const *paths, size_t count,
			    const struct load_options *options);
/* Folded stacks with two counts on each line. The caller owns what is set, even after a failure. */
struct error *load_differential(struct profile **before, struct profile **after, const char *path,
				const struct merge_choice *choice);

/* Takes the bytes of one file, whose name is merge->name. Leaves the vector empty. */
struct error *load_bytes(struct merge *merge, byte_vec *bytes, const struct load_options *options);
