#pragma once

#include "worker/string_pool.h"

/* Adds a name as people write it, or as it is if it is neither C++ nor Rust. */
u32 add_demangled(struct string_pool *strings, const char *linkage_name);
