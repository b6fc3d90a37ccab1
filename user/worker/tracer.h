/*
 * Follows all paths from one place in bare code, given the frame there, and notes the rule at each
 * instruction. One such *trace* is made at a time. It tells what spoke for and against that frame,
 * and is then kept or undone.
 */
#pragma once

#include "base/table.h"
#include "decode/frame.h"
#include "worker/bare_code.h"

/* Unless it was built to be small. */
#define FUNCTION_ALIGNMENT 16

/* How things stand before the instruction at @address. */
struct path {
	u64 address;
	u32 body; /* the number of the one that @frame has grown into, or 0 */
	enum {
		SAME_THREAD,
		CLONING,
		CLONED,
		NEW_THREAD
	} thread;
	struct frame frame;
};

/* A frame as it is between the prologue and the epilogues. */
struct body {
	struct frame frame;
	bool is_known;
	bool dispatches; /* by a computed jump */
};

struct stretch {
	u64 start, end;
	struct unwind_rule rule;
	bool has_frame_pointer;
	u32 body;
	u32 trace; /* the number of its first stretch */
};

struct findings {
	bool is_refuted;    /* a path returns from the wrong depth, or paths disagree */
	bool is_confirmed;  /* one returns from the right depth, or agrees with an earlier trace */
	bool is_unlikely;   /* one does what neither a compiler would nor the ABI allows */
	bool borrows_frame; /* with none of its own, one uses its caller's registers or slots */
	bool makes_calls, builds_frame, ends_in_jump;
};

struct tracer {
	const struct bare_code *code;
	u32 *stretch_at; /* for each place: a number, which counts from 1 */
	VEC(struct stretch) stretches;
	VEC(struct body) bodies;
	/* Of struct path: after calls that may never return, which a trace does not go beyond. */
	struct table resumptions;
	u64 budget; /* of instructions, for all traces */
	/* Of the trace at hand: */
	struct findings findings;
	bool is_certain;
	const struct gap *began_in;
	VEC(struct path) ahead, put_off;
	u32 first_stretch, first_body;
};

void tracer_init(struct tracer *tracer, const struct bare_code *code);
void tracer_deinit(struct tracer *tracer);

/* Unless @start is certain, this stops as soon as it is refuted. */
struct findings trace(struct tracer *tracer, const struct path *start, bool is_certain);
/* If it was refuted, its code is left without rules, and no later trace will guess at that. */
void keep_trace(struct tracer *tracer);
/* The same, whatever it has found. */
void spoil_trace(struct tracer *tracer);
void undo_trace(struct tracer *tracer);
