/* Has the locations of a tally named, a module at a time. */
#pragma once

#include "collect/services.h"
#include "collect/tally.h"

/* The code of a live runtime waits for the @last call, as its name may be yet to come. */
void tally_name_locations(struct tally *tally, const struct services *services, bool last);

/*
 * Whether all of @stack has names, for one who cannot wait for that last call. This has a live
 * runtime's code given interim names, anew each second, until the last call names it for good.
 */
bool tally_has_names(struct tally *tally, const struct services *services, u32 stack);
