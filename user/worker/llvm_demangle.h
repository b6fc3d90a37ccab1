/* LLVM's demangler of C++, out of libc++abi. */
#pragma once

#include <stddef.h>

/* NULL if it refuses the name, or that takes much more than @longest bytes. The caller frees it. */
char *llvm_demangle(const char *mangled, size_t longest);
