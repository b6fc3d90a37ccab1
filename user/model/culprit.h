/* Which function of a stack has a sample as its own. */
#pragma once

#include "model/view.h"

/*
 * Its level in @sample's labels, or 0 if the stack has no code. For a running thread that is the
 * leaf. All waits end in the scheduler, so for them it is the function that asked to wait, and for
 * the stack of a waker the one that asked to wake. Among mixed frames, what an interpreter does for
 * a script's function is that function's own.
 */
u32 culprit_level(const struct view *view, const struct view_sample *sample);

/* Where every stack ends at one probe: the function that asked for what the leaf does. Or 0. */
u32 caller_level(const struct view *view, const struct view_sample *sample);

/* The nearest caller of the code at @level that has a name worth telling, or 0. */
u32 named_caller_level(const struct view *view, const struct view_sample *sample, u32 level);
