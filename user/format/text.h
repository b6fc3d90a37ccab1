/*
 * Names are bytes that the profiled programs chose. This makes them text, measures it and makes
 * it fit. Functions that return a char pointer return a string for the caller to free.
 */
#pragma once

#include <locale.h>

#include "base/compiler.h"

#define REPLACEMENT_CHARACTER 0xfffd

/* Consumes one character, which must not be the NUL. A byte that starts none gives U+FFFD. */
u32 text_decode(const char **at);
/* C0, DEL, C1, and what else breaks a line or changes its direction. */
bool text_is_control(u32 character);

/* Valid UTF-8, and otherwise unchanged. */
char *text_valid(const char *bytes);
/* Valid UTF-8 with '?' for each control character. */
char *text_clean(const char *bytes);
/* The same, with ':' for ';'. */
char *text_clean_folded(const char *bytes);

/*
 * wcwidth() knows only the characters of the thread's locale, and ours are UTF-8 whatever the
 * user's is. Measure between these two calls.
 */
locale_t text_locale_enter(void);
void text_locale_leave(locale_t *previous);

/* The columns that clean text takes on a terminal. */
size_t text_width(const char *text);
/* How many bytes from the start of clean text fit in @width columns. */
size_t text_prefix(const char *text, size_t width);
/*
 * Fits clean text into @width columns. Parameter lists give way to @ellipsis first, then template
 * arguments, then the end of a container's ID, then the middle.
 */
char *text_shorten(const char *text, size_t width, const char *ellipsis);
