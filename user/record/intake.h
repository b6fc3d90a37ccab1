/* Takes in the samples that come through the buffers, and sees the unfinished ones finished. */
#pragma once

#include "process/cgroups.h"
#include "record/catalog.h"
#include "record/tally.h"

struct intake {
	struct catalog *catalog;
	struct processes *processes;
	struct cgroups *cgroups;
	VEC(struct arriving_stack) arriving; /* by workspace */
	VEC(struct code_address) frames;     /* of the sample at hand */
	u64 handed_over;
};

/* Set the three pointers and zero the rest to start. */
void intake_deinit(struct intake *intake);

void intake_stack_piece(struct intake *intake, const struct event *event);
/* Sets *@result, unless that is NULL, now or when the walk has finished. */
void intake_sample(struct intake *intake, struct tally *tally, const struct sample_event *sample,
		   struct placement *result);
