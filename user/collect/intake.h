/*
 * Takes in what the kernel has sampled and counted.
 *
 * A sample may need the inspector: for the layout of its process, for a file that is new to us, or
 * for the stack of a waiting thread. It is then held, and takes its turn behind those jobs. So does
 * a count whose ids a held sample may yet describe.
 */
#pragma once

#include "collect/catalog.h"
#include "collect/copy_answers.h"
#include "collect/sleeping_script.h"
#include "collect/tally.h"
#include "process/cgroups.h"
#include "process/processes.h"

struct intake {
	struct catalog *catalog;
	struct processes *processes;
	struct cgroups *cgroups;
	struct inspector *inspector;
	struct unwinder *unwinder;
	struct script_reader script_reader;
	struct copy_answers copy_answers;
	size_t budget; /* for the samples that are held; beyond it, one does not wait at all */
	VEC(struct arriving_stack) arriving; /* by workspace */
	struct census_batch *census;	     /* whose stacks no job has been given yet */
	u32 held_samples, held_counts;
	u32 unread_stacks;
	size_t held_bytes;
	u64 handed_over;
};

void intake_init(struct intake *intake, struct catalog *catalog, struct processes *processes,
		 struct cgroups *cgroups);
/* Nothing may be held. */
void intake_deinit(struct intake *intake);

void intake_stack_piece(struct intake *intake, const struct record *record);
/* These set *@result, unless that is NULL, now or later. @taken_ns is in Unix time. */
void intake_sample(struct intake *intake, struct tally *tally, const struct raw_sample *sample,
		   u64 taken_ns, struct placement *result);
void intake_count(struct intake *intake, struct tally *tally, const struct count_record *record,
		  struct period when, struct placement *result);

/* Has the stacks read that the census has told of so far: see @unread_stacks. */
void intake_read_stacks(struct intake *intake);
/* Whether so many stacks are waiting that a census should not add more. */
bool intake_is_crowded(const struct intake *intake);
