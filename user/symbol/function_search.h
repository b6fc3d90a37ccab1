/* Finds where the functions of a given name start. */
#pragma once

#include "symbol/file_symbols.h"

/*
 * Appends the file offset of each: there may be several static functions, overloads, instances of
 * a template, or copies that the compiler has specialised. Finding none is an error.
 */
struct error *find_function(struct file_symbols *symbols, const char *name, u64_vec *offsets);

/* Whether someone who writes @wanted means the function with this raw or demangled @name. */
bool names_function(const char *wanted, const char *name);
