/* What code is called when no symbol names it. */
#pragma once

#include "base/compiler.h"

#define UNKNOWN_NAME "[unknown]"

/* "libfoo.so+0x1a30", or UNKNOWN_NAME if there is no path. The caller frees it. */
char *name_by_offset(const char *path, u64 offset);

/* Whether @text is a name of those two kinds. */
bool is_stand_in_name(const char *text);
