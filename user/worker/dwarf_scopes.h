/* Names a function by where its description lies, for when the compiler gave it no linkage name. */
#pragma once

#include <elfutils/libdw.h>

/*
 * "shop::Cart::total", or for the second lambda in main(), "main::{lambda#2}::operator()". A
 * number, unlike a line, is still the same in the next build. The caller frees it.
 */
char *qualified_name(Dwarf_Die *function);
