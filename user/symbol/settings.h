/* Where names come from. The strings outlive the run. */
#pragma once

#include "binary/cache.h"

struct symbol_settings {
	VEC(const char *) debug_dirs;
	bool debuginfod;
	bool functions_only; /* no output shows a line or an inlined frame */
	struct cache_settings cache;
};
