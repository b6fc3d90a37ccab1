/*
 * Builds the profile of one epoch. Each sample goes straight to its final place; the names of its
 * locations follow in the background, each location once.
 */
#pragma once

#include "binary/binary.h"
#include "collect/dated_samples.h"
#include "collect/reused_text.h"
#include "collect/script_stacks.h"
#include "control.h"
#include "model/profile.h"
#include "runtime/runtime.h"
#include "tables/names.h"

/* Where walks gave up: at a frame in @module. */
struct walk_failure {
	u32 module;
	u32 end; /* enum walk_end */
	u64 samples;
};

enum placement_status {
	PLACEMENT_PENDING, /* its walk has not finished */
	PLACEMENT_DONE,
	PLACEMENT_FAILED, /* we were never told one of its ids */
};

/* Where in the profile a sample belongs. */
struct placement {
	struct sample sample; /* without a value, and with the kernel's step */
	enum placement_status status;
	enum walk_end end;
	struct script_outcome script;
	struct period when; /* by the kernel's clock; zeroes for any time in the epoch */
};

struct charge {
	struct count_key key;
	struct count count;
	struct period when;
};

struct known_wait {
	u64 id;
	struct placement placement;
	VEC(struct charge) charged; /* while the placement was pending */
};

/* What an id stands for. Each kind has its own table, so that none is taken for another. */
enum id_kind {
	ID_TASK,
	ID_KERNEL_CALLERS, /* a stack */
	ID_USER_CALLERS,
	ID_AGED_USER_CALLERS, /* see tally_age_callers() */
	ID_CODE,	      /* a module */
	ID_KINDS,
};

struct tally_module {
	struct code *code;   /* NULL for the kernel, and for scripts */
	u32_vec unnamed;     /* locations that no job has been given for good; they hold the code */
	u32 namings;	     /* jobs under way */
	dated_samples dated; /* that lead through it; they hold the code too */
	/* See tally_has_names(): */
	u32 interim; /* so many of the unnamed have been asked about */
	bool asks_interim;
	u64 interim_expires_ns;
};

struct tally {
	struct profile *profile;
	u32 epoch;
	u64 step_ns; /* of the kernel's steps; the timeline starts at 0 until the epoch has ended */
	u64 opened_ns;			  /* by the kernel's clock */
	struct table ids[ID_KINDS];	  /* an id -> an index in the profile */
	struct table waits;		  /* the id of a wait or a waker -> its placement */
	VEC(struct tally_module) modules; /* in step with the profile's */
	u32 kernel_module;
	struct reused_text reused_text;
	struct script_stacks scripts;
	bool has_dated_code;
	size_t dated_count, dated_limit;
	struct table failures;
	u64 whole_stacks;
	u64 whole_census_stacks;      /* beside those, since no sample took them */
	u64 recovered_stacks;	      /* past generated code without frame pointers */
	u64 orphans;		      /* samples whose placement failed */
	u64 lost_weight[MAX_METRICS]; /* theirs, and at the end that of all which the kernel lost */
	u32 unfinished;		      /* jobs and walks that will still add to the profile */
};

struct tally *tally_create(u32 epoch, u64 step_ns);
/* Nothing may be unfinished. Frees the profile too, unless the caller has taken it. */
void tally_destroy(struct tally *tally);

bool tally_knows(const struct tally *tally, enum id_kind kind, u64 id);
void tally_learn_task(struct tally *tally, u64 id, const struct task_identity *identity,
		      const char *cgroup);
void tally_learn_code(struct tally *tally, u64 id, struct code *code);
/* These take whole stacks, leaf first, and learn their callers. Learn their code first. */
void tally_learn_user_callers(struct tally *tally, u64 id, const struct raw_frame *frames,
			      size_t count);
void tally_learn_kernel_callers(struct tally *tally, u64 id, const u64 *frames, size_t count);
void tally_learn_script(struct tally *tally, u64 id, struct script_frames frames);

/*
 * A build has millions of user callers, of which the kernel remembers few. With more than @most,
 * or too many script stacks, this sets them aside, drops those of the last time, and returns true.
 * The kernel must then forget its ids; the counts that it still holds are placed by those set
 * aside.
 */
bool tally_age_callers(struct tally *tally, u32 most);

u32 tally_add_frame(struct tally *tally, const struct named_frame *named, u32 inlined_into);

struct walked_stack {
	const struct raw_frame *frames; /* leaf first */
	size_t count;
	enum walk_end end;
	struct script_frames script;
};

struct placement tally_place(struct tally *tally, const struct count_key *key);
/* The same, with these frames in the place of the key's user stack. */
struct placement tally_place_walk(struct tally *tally, const struct count_key *key,
				  const struct walked_stack *walked);

static inline bool code_has_times(struct code *code)
{
	return instance_of(code) && instance_of(code)->has_times;
}
