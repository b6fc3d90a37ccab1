/*
 * Names a function by its description, for when the compiler gave it no linkage name. GCC gives
 * none to what other units cannot call, and the bare name would make one function of many.
 */
#pragma once

#include "worker/dwarf_scopes.h"

/*
 * As a demangler would write it: "(anonymous namespace)::Cart::add(char const*) const". The second
 * lambda in main() is "main::{lambda#2}::operator()": a number, unlike a line, is still the same in
 * the next build. NULL if the bare name is all there is to it, as in C. The caller frees it.
 */
char *qualified_name(struct dwarf_scopes *scopes, Dwarf_Die *function, int unit_language);
