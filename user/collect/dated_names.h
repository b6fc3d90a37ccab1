/* Gives dated samples the names that their addresses had at the time, and adds them up. */
#pragma once

#include "collect/services.h"
#include "collect/tally.h"

/* In the background. Call it once the locations of module @index have been asked about for good. */
void name_dated_samples(struct tally *tally, const struct services *services, u32 index);
