/*
 * The functions that /proc/kallsyms lists. The kernel takes longer to print them than the rest of a
 * short run takes, so they are cached for as long as it runs with the same modules.
 */
#pragma once

#include <stdio.h>

#include "files/cache.h"
#include "tables/flat.h"

struct kernel_symbol {
	u64 start;
	u32 name, component; /* offsets in the text */
};

/* All zeroes is an empty list. */
struct kallsyms {
	byte_vec flat;
	FLAT_ARRAY(struct kernel_symbol) symbols; /* sorted */
	flat_strings text;
	u64 core_start, core_end;
	u64 modules_hash; /* of the modules that were loaded then */
	bool is_fresh;	  /* else it lacks BPF programs, and the like, that came since */
};

bool kallsyms_shows_addresses(void);

void kallsyms_deinit(struct kallsyms *list);

/* Each replaces the list, which is empty if the kernel hides its addresses from us. */
void kallsyms_load(struct kallsyms *list, struct cache *cache);
void kallsyms_read(struct kallsyms *list, struct cache *cache);
void kallsyms_parse(struct kallsyms *list, FILE *text);
/* Sets the rest of the list from list->flat. */
void kallsyms_point_into_flat(struct kallsyms *list);

bool kallsyms_modules_changed(const struct kallsyms *list);
