/* The description of an interpreter as a flat table: one item, or none for any other file. */
#pragma once

#include "script/description.h"
#include "tables/flat.h"

/* All zeroes if there is none. */
struct runtime_description runtime_of(const byte_vec *flat);

/* Like "Python 3.13.5 (free-threaded)". The caller frees these two. */
char *runtime_title(const struct runtime_description *runtime);
/* Like an error's message: why its frames are not read, and the cure. */
char *runtime_refusal(const struct runtime_description *runtime);
