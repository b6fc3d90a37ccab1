/*
 * Finds the text that a process has moved to anonymous memory at the same address. The mappings
 * around such memory say which file it may be from, and the bytes say whether it is.
 */
#pragma once

#include "process/pinning.h"

/* procfs_read_maps(), with moved text as a mapping of its file. It waits for the inspector. */
struct address_space *read_maps_and_moved_text(const struct code_owner *owner,
					       struct stalls *stalls);
