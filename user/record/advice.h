/* What a recording can tell its reader about its gaps, beyond what the samples show. */
#pragma once

#include "capture/settings.h"
#include "collect/tally.h"

/* Fills the advice in the profile's run_info, whose other members are set. */
void give_advice(struct tally *tally, const struct target_settings *target,
		 const struct sampling_settings *sampling);
