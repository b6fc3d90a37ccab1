/* What kind of code a label is, as far as its names tell: the user's own, or what that leans on. */
#pragma once

#include "model/view.h"

enum trait {
	TRAIT_LIBRARY = 1 << 0,	    /* a language's own, which acts only on behalf of its callers */
	TRAIT_BOILERPLATE = 1 << 1, /* starts every thread, or enters every system call */
	TRAIT_SCHEDULER = 1 << 2,
	TRAIT_CONTENDS = 1 << 3, /* waits for a lock or a disk, and so never for work to do */
	TRAIT_SEMAPHORE = 1 << 4,
	TRAITS_KNOWN = 1 << 7,
};

u8 find_traits(const struct view *view, const struct label *label);

static inline u8 traits_at(const struct view *view, const struct view_sample *sample, u32 level)
{
	u8 *traits = &view->traits[sample->labels[level]];

	return *traits = *traits ?: find_traits(view, view_label(view, sample->labels[level]));
}

bool is_system_library(const char *module);

/* Sets @levels to those of the sample's own frames that are worth a reader's time, root first. */
void find_telling_levels(const struct view *view, const struct view_sample *sample, u32 culprit,
			 u32_vec *levels);
