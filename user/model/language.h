/* What is shown and said of the languages whose frames we read. */
#pragma once

#include "base/compiler.h"
#include "script/description.h"

/* The file of a JVM's own generated code, whose frames are among the Java frames. */
#define STUB_FILE "[stub]"
/* That of a function that is written in C. */
#define BUILTIN_FILE "<builtin>"

struct language_facts {
	const char *name;		   /* in JSON and in saved profiles */
	const char *module;		   /* that its frames lie in */
	const char *runtime;		   /* what its versions are versions of */
	const char *versions;		   /* that are read */
	const char *const *loop_functions; /* by the starts of their names; ends in NULL */
	/* Only if it has such: */
	const char *lock_wait;
	bool has_jit; /* of an interpreter: code that it calls itself may be a script's */
	const char *unversioned; /* the title of a runtime whose version is not known */
};

/* Each folder of user/languages/ has these. */
#define DECLARE_FACTS(language, name) extern const struct language_facts name##_facts;
FOR_EACH_LANGUAGE(DECLARE_FACTS)

/* LANGUAGE_NONE has empty strings. */
const struct language_facts *language_facts(enum language language);

/* Like "Python 3.13.5 (free-threaded)". The caller frees these two. */
char *runtime_title(const struct runtime_description *runtime);
/* Like an error's message: why its frames are not read, and the cure. */
char *runtime_refusal(const struct runtime_description *runtime);

/* As much of a script's path as its frames show: the end of @path. */
const char *script_file_name(const char *path);
