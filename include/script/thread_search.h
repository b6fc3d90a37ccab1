/* Finding a thread among those of its runtime takes a read for each, so a walk tells the next. */
#pragma once

#include "shared_types.h"

struct thread_search {
	__u64 state : 56; /* where it was found */
	__u64 rests : 8;  /* so many more walks do without, after a long one that was in vain */
};

#define READS_FOR_A_REST 32
