/* Reads saved profiles, telling their formats apart by content, and merges them into one. */
#pragma once

#include "input/readers.h"

struct load_options {
	enum folded_column column;
	bool warn_if_empty;
};

/* "-" is stdin. The caller owns the profile. */
struct error *load_profiles(struct profile **profile, const char *const *paths, size_t count,
			    const struct load_options *options);

/* Takes the bytes of one file, whose name is merge->name. May change them. */
struct error *load_bytes(struct merge *merge, byte_vec *bytes, const struct load_options *options);
