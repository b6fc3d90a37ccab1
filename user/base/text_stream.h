/* Printing into memory. */
#pragma once

#include <stdio.h>

/*
 * Like open_memstream(), which drops text without a word when memory runs out; this exits, as the
 * must_* allocators do. After a flush, *@text is a string of *@size bytes, which the caller frees
 * in the end. Seeking back cuts it short.
 */
FILE *must_open_text(char **text, size_t *size);
