/*
 * The script frames of one tally. The kernel gives them an id apart from that of the native
 * callers, and each frame its level among those. This joins the two for a sample.
 */
#pragma once

#include "model/profile.h"
#include "records.h"
#include "runtime/script_functions.h"
#include "runtime/v8/sources.h"

/* What became of the script frames of one sample. */
struct script_outcome {
	bool has_frames; /* that are no losses */
	u8 loss;	 /* enum script_mark: what ended the walk early */
	u16 unreadable_names, unsent_names;
};

/* Where nothing could be tried, the native frames say more without a mark among them. */
static inline bool leaves_stack_native(enum script_mark loss)
{
	return loss == LOST_UNKNOWN_VERSION || loss == LOST_TOO_LATE;
}

struct script_stacks {
	struct profile *profile;
	struct script_functions functions;
	struct script_sources *sources; /* once a function has one */
	struct table recent, aged;	/* of struct script_stack */
	struct table located;		/* of struct located_position */
	size_t recent_bytes;
	u32_vec native; /* for the stack at hand */
	u64 samples;	/* that have frames */
	u64 lost[SCRIPT_MARKS];
};

void script_stacks_init(struct script_stacks *scripts, struct profile *profile);
void script_stacks_deinit(struct script_stacks *scripts);

/* As script_functions_add(). A script that is new has @sources read its text. */
void script_stacks_add_piece(struct script_stacks *scripts, struct script_sources *sources,
			     const struct name_piece_record *piece, const u8 *bytes);

/* Leaf first, and interleaved. */
struct script_frames {
	const struct script_frame *items;
	size_t len;
	enum language language;
};

/* Their functions must have been added. */
void script_stacks_learn(struct script_stacks *scripts, u64 id, struct script_frames frames);
/* Whether it is time for script_stacks_age(), which works like tally_age_callers(). */
bool script_stacks_are_many(const struct script_stacks *scripts);
void script_stacks_age(struct script_stacks *scripts);

/* These return the profile's stack @native with script frames in it; the first may TABLE_NONE. */
u32 script_stacks_join(struct script_stacks *scripts, u32 native, const struct count_key *key,
		       struct script_outcome *outcome);
u32 script_stacks_join_frames(struct script_stacks *scripts, u32 native,
			      struct script_frames frames, struct script_outcome *outcome);

void script_stacks_count(struct script_stacks *scripts, struct script_outcome outcome, u64 samples);
