/* The file of an interpreter, as one process has it. */
#pragma once

#include "shared_types.h"

struct mapped_runtime {
	__u64 code; /* 0 for none */
	__u64 base; /* where the mapping of its loop puts file offset 0 */
};
