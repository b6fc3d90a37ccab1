/* Leaves a worker able to read the descriptors that it is given, to compute, and to reply. */
#pragma once

#include "base/compiler.h"

/* No later limit on the process's data can exceed @most_data. */
bool sandbox_enter(u64 most_data);

/* From now on, an allocation fails if it takes the process's data past @size. */
void sandbox_limit_memory(u64 size);

/* The process is killed if a request takes longer than the profiler waits for it. */
void sandbox_renew_deadline(void);
void sandbox_cancel_deadline(void);
