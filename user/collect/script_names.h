/* How the frames of each language read. */
#pragma once

#include "model/profile.h"
#include "runtime/script_functions.h"
#include "runtime/v8/sources.h"

/* @sources may be NULL. */
struct frame frame_of_function(struct profile *profile, const struct script_function *function,
			       u32 position, const struct script_sources *sources);
/* Anything but an enum script_mark reads as an unknown frame. */
struct frame frame_of_mark(struct profile *profile, enum language language, u64 mark);
