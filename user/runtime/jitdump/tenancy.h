/* Names an address by whoever had it when it was sampled. */
#pragma once

#include "runtime/jitdump/dump.h"
#include "runtime/questions.h"

/*
 * Answers for addresses that had code of the dump's during their period, with an empty name if that
 * code was of several. Sets @is_listed for all that it knows at any time.
 */
void jitdump_answer(const struct jitdump *dump, const struct inquiry *inquiry, bool *is_listed);
