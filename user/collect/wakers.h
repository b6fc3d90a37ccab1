/* Tells the wakers that are tasks from timers and interrupts, once the kernel's frames have names.
 */
#pragma once

#include "model/profile.h"

/* The stack without the frames of our own program, and of the way into it. */
u32 without_tracing(const struct profile *profile, u32 kernel_stack);

/* Replaces the profile's wakers. Returns the new index of each, for the caller to free. */
u32 *settle_wakers(struct profile *profile, bool keeps_kernel_stacks);
