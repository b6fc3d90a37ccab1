/* Turns what the kernel counted for each trigger into the metrics that a profile shows. */
#pragma once

#include "capture/settings.h"
#include "collect/tally.h"

const char *trigger_unit(const struct trigger *trigger);

/* Gives a sample its value in that unit, and its named kernel stack without our own frames. */
struct sample present_sample(const struct profile *profile, const struct trigger *trigger,
			     struct sample sample);

/* For a tally with nothing unfinished: lists its metrics, and presents all its samples. */
void finish_metrics(struct tally *tally, const struct sampling_settings *sampling);
