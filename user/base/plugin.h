/*
 * Libraries that only some runs need are loaded when they are: libcurl alone would add some
 * thirty shared objects to every start.
 */
#pragma once

#include "base/error.h"

struct plugin_function {
	const char *name;
	void *pointer; /* to the function pointer to fill */
};

/* For a struct of function pointers that are named like the functions. */
#define PLUGIN_POINTER(name) __typeof__(name) *name
#define PLUGIN_FUNCTION(api, name)  \
	{                           \
#name, &(api)->name \
	}

/* The library stays loaded. If it is missing, the error names the @option and the Debian @package.
 */
struct error *plugin_load(const char *option, const char *library, const char *package,
			  const struct plugin_function *functions, size_t count);
