/* Where names come from. The strings outlive the run. */
#pragma once

#include "files/cache.h"

#define DEFAULT_SYMBOL_BUDGET (256 * MIB)

struct symbol_settings {
	VEC(const char *) debug_dirs;
	bool debuginfod;
	bool functions_only; /* no output shows a line or an inlined frame */
	size_t budget;	     /* bytes of symbols in memory; 0 for the default */
	struct cache_settings cache;
};

static inline size_t symbol_budget(const struct symbol_settings *settings)
{
	return settings->budget ?: DEFAULT_SYMBOL_BUDGET;
}

/* The names of live runtimes cannot be let go, so together they get only a part of it. */
static inline size_t runtime_budget(const struct symbol_settings *settings)
{
	return symbol_budget(settings) / 2;
}
