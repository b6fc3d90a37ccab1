/*
 * The languages whose frames are read. Each NAME has a walker in this folder, which walk.h
 * includes, and a folder in user/languages/. Whatever there is of each is made from this list.
 */
#pragma once

#include "shared_types.h"

#define FOR_EACH_LANGUAGE(X)               \
	X(LANGUAGE_PYTHON, python)         \
	X(LANGUAGE_JAVA, java)             \
	X(LANGUAGE_JAVASCRIPT, javascript) \
	X(LANGUAGE_RUBY, ruby)             \
	X(LANGUAGE_PHP, php)               \
	X(LANGUAGE_PERL, perl)

#define LANGUAGE_CONSTANT(language, name) language,

enum language {
	LANGUAGE_NONE,
	FOR_EACH_LANGUAGE(LANGUAGE_CONSTANT) LANGUAGES,
};

typedef __u8 language_set; /* a bit for each */
#define ALL_LANGUAGES ((language_set)~0U)
_Static_assert(LANGUAGES <= 8 * sizeof(language_set), "a language has no bit");

/* Then each of its frames is a native one too. The others keep theirs in memory of their own. */
static __always_inline bool is_compiled_language(enum language language)
{
	return language == LANGUAGE_JAVA || language == LANGUAGE_JAVASCRIPT;
}
