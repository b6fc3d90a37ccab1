/* What the formats know of the languages whose frames we read. */
#pragma once

#include "base/compiler.h"
#include "script/description.h"

struct language_facts {
	const char *name;   /* in JSON and in saved profiles */
	const char *module; /* that its frames lie in */
	const char *lock_wait;
	const char *const *loop_functions; /* by the starts of their names; ends in NULL */
};

/* LANGUAGE_NONE has empty strings. */
const struct language_facts *language_facts(enum language language);

/* As much of a script's path as its frames show: the end of @path. */
const char *script_file_name(const char *path);
