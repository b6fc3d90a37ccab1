/*
 * The qualified name alone, as in `shop::Cart<...>::total`, for a function whose whole name is too
 * new or too large to spell. Both return NULL if not even that can be had. The caller frees it.
 */
#pragma once

char *outline_cxx_name(const char *mangled);
/* From as much as the demangler wrote before it stopped. */
char *outline_rust_name(const char *beginning);
