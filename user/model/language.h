/* What the formats know of the languages whose frames we read. */
#pragma once

#include "base/compiler.h"
#include "script/description.h"

/* The file of a JVM's own generated code, whose frames are among the Java frames. */
#define STUB_FILE "[stub]"

struct language_facts {
	const char *name;   /* in JSON and in saved profiles */
	const char *module; /* that its frames lie in */
	const char *lock_wait;
	const char *const *loop_functions; /* by the starts of their names; ends in NULL */
	bool is_compiled; /* so each of its frames is a native one too, often of generated code */
};

/* LANGUAGE_NONE has empty strings. */
const struct language_facts *language_facts(enum language language);

/* As much of a script's path as its frames show: the end of @path. */
const char *script_file_name(const char *path);
