/* Adds counts to a tally: at once, or when their waits have been placed or their code is named. */
#pragma once

#include "collect/tally.h"

void tally_add(struct tally *tally, struct placement placement, struct count count);
/* The last step of that, which a dated sample takes once it has its names. */
void tally_add_to_profile(struct tally *tally, struct sample sample, struct count count);
/* Places and adds. A wait whose placement or waker is pending follows when that is known. */
void tally_count(struct tally *tally, const struct count_key *key, struct count count,
		 struct period when);
void tally_describe_wait(struct tally *tally, u64 id, struct placement placement);
