/* Files that people may take for a profile that we read. */
#pragma once

#include "base/cursor.h"

/* What the file is, and then what to do; NULL if it is none of them. */
const char *explain_foreign_file(struct cursor bytes);
