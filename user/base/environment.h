#pragma once

#include <stdlib.h>

/* NULL if it is not set, or is empty. */
static inline const char *getenv_nonempty(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}
