/* Which function of a stack has a sample as its own. */
#pragma once

#include "model/view.h"

/*
 * Its level in @sample's labels, or 0 if the stack has no code. For a running thread that is the
 * leaf. All waits end in the scheduler, so for them it is the function that asked to wait. Among
 * mixed frames, what an interpreter does for a script's function is that function's own.
 */
u32 culprit_level(const struct view *view, const struct view_sample *sample);
