/*
 * The innermost frame may be half built, and stubs do not say what their frames are like. So the
 * caller of such a frame is a guess, which stands once a few frames beyond it have made sense.
 * Where they do not, the walk comes back for the next guess, and at last gives up.
 */
#pragma once

#include "script/hotspot_code.h"

#define FRAMES_FOR_PROOF 4
/* Stubs save so many registers at most. */
#define SCANNED_SLOTS 96
/* And in the middle of a method, the code of a string operation pushes so many. */
#define PUSHED_SLOTS 8
/* In bytes. An fp that is nearer to sp cannot be that of an interpreted frame further out. */
#define SMALL_STUB_FRAME 80

/* From the likeliest on. */
enum hotspot_guess {
	GUESS_BY_CODE,
	GUESS_NO_FRAME,
	GUESS_IN_TRANSIT, /* to or from the interpreter */
	GUESS_BY_FRAME_POINTER = GUESS_IN_TRANSIT + TRANSITS,
	GUESS_BY_SCAN,
	HOTSPOT_GUESSES = GUESS_BY_SCAN + SCANNED_SLOTS,
};

static __always_inline bool is_interpreter(const struct hotspot_walk *java, __u64 pc)
{
	return pc - java->interpreter < java->interpreter_size;
}

static __always_inline const struct code_bytes *read_code(struct script_walk *walk, __u64 pc)
{
	struct code_bytes *code = &walk->hotspot.code;

	if (!script_read(walk, code, sizeof(*code), pc - sizeof(code->before)))
		*code = (struct code_bytes){ 0 };
	return code;
}

/* For the walk's frame, which has been added unless it is the interpreter's own. */
static __always_inline void begin_doubt(struct script_walk *walk, struct frame_shape shape,
					bool is_shown)
{
	struct hotspot_walk *java = &walk->hotspot;

	java->doubt.frame = java->frame;
	java->doubt.code = is_shown ? java->blob : 0;
	java->doubt.code_size = is_shown ? blob_length(walk) : 0;
	java->doubt.shape = shape;
	java->doubt.depth = walk->depth + is_shown;
	java->doubt.guesses = 0;
	java->doubt.is_shown = is_shown;
	java->doubt.is_stub = !is_shown || !blob_is_method(walk);
	java->doubt.method = java->doubt.is_stub ? 0 : blob_method(walk);
	java->doubt.has_registers = java->arrival == BY_INTERRUPT;
	java->doubt.had_caller = false;
	if (!java->doubt.is_open)
		java->sure_depth = java->doubt.depth;
	java->doubt.is_open = true;
	walk->stage = walk->after_site = SCRIPT_GUESSES_CALLER;
}

/* Whether a call returns to @pc. With @must_lead_here, one of the doubted frame's code. */
SCRIPT_SUBPROGRAM bool is_return_address(struct script_walk *walk, __u64 pc, bool must_lead_here)
{
	const struct hotspot_walk *java;

	if (!walk || !is_in_loop(&walk->runtime.loop, pc))
		return false;
	java = &walk->hotspot;
	if (must_lead_here)
		return call_target(read_code(walk, pc), pc) - java->doubt.code <
		       java->doubt.code_size;
	/* Neither these nor the way into the deoptimizer follow a call. */
	if (is_interpreter(java, pc) || pc == java->return_barrier)
		return true;
	return follows_call(read_code(walk, pc)) || (find_blob(walk, pc) && blob_is_method(walk) &&
						     pc == blob_section(walk, SECTION_DEOPTIMIZER));
}

/*
 * Whether the call that returns to @pc is of another method than @callee. Frames have slots that
 * they never write, where whole chains of return addresses are left from earlier calls.
 */
SCRIPT_SUBPROGRAM bool calls_other_method(struct script_walk *walk, __u64 pc, __u64 callee)
{
	__u64 target;

	if (!walk || !callee || is_interpreter(&walk->hotspot, pc))
		return false;
	target = call_target(read_code(walk, pc), pc);
	/* The caller's own stubs lead anywhere, as does what links a method handle, without a
	 * frame. */
	return find_blob(walk, target) && blob_is_method(walk) && blob_frame_words(walk) &&
	       target < blob_section(walk, SECTION_STUBS) && blob_method(walk) != callee;
}

/* An adapter makes room for arguments above the return address, and may leave its copy there. */
static __always_inline bool has_moved_return(struct script_walk *walk)
{
	__u64 sp = walk->hotspot.doubt.frame.sp,
	      old = guess_in_transit(&walk->entry.regs, 0, walk->runtime.major).sp - 8;

	return !HAS_LINK_REGISTER && walk->hotspot.doubt.has_registers && old != sp &&
	       script_word(walk, old) == script_word(walk, sp);
}

static __always_inline struct caller_guess make_guess(struct script_walk *walk, __u32 number)
{
	const struct hotspot_walk *java = &walk->hotspot;
	const struct jit_frame *frame = &java->doubt.frame;
	struct caller_guess none = { 0 };

	if (number == GUESS_BY_CODE)
		return guess_by_shape(frame, java->doubt.shape);
	if (number == GUESS_NO_FRAME)
		return java->doubt.is_shown && !has_moved_return(walk)
			       ? guess_by_shape(frame, NO_FRAME)
			       : none;
	/* The first of those is of a frame that the interpreter itself is building. */
	if (number == GUESS_IN_TRANSIT && java->doubt.is_shown)
		return none;
	if (number < GUESS_BY_FRAME_POINTER)
		return java->doubt.has_registers
			       ? guess_in_transit(&walk->entry.regs, number - GUESS_IN_TRANSIT,
						  walk->runtime.major)
			       : none;
	if (!java->doubt.is_shown)
		return none;
	if (number == GUESS_BY_FRAME_POINTER)
		return frame->fp - frame->sp < FURTHEST_ANCHOR
			       ? guess_by_size(frame, (frame->fp - frame->sp) / 8 + 2)
			       : none;
	return guess_by_size(frame, (java->doubt.shape.words ?: 1) + 1 + number - GUESS_BY_SCAN);
}

static __always_inline bool has_small_frame(const struct hotspot_walk *java)
{
	return java->doubt.is_stub &&
	       java->doubt.frame.fp - java->doubt.frame.sp <= SMALL_STUB_FRAME;
}

/* Whether a guess is so far-fetched that it might pass over a frame, and land on the next. */
static __always_inline bool needs_call_target(const struct hotspot_walk *java, __u32 number)
{
	if (number == GUESS_BY_FRAME_POINTER)
		return !has_small_frame(java);
	return number >= GUESS_BY_SCAN && (number >= GUESS_BY_SCAN + PUSHED_SLOTS ||
					   java->doubt.is_stub || java->doubt.had_caller);
}

/* Goes on with the caller of the next guess, if that is at all likely. False after the last. */
static __always_inline bool guess_caller(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;
	struct script_frame *shown = script_frame_at(walk, java->doubt.depth - 1);
	__u32 number = java->doubt.guesses++;
	struct caller_guess guess;

	if (number >= HOTSPOT_GUESSES)
		return false;
	guess = make_guess(walk, number);
	java->frame = (struct jit_frame){ guessed_pc(walk, guess) };
	java->frame.sp = guess.has_saved_sp ? script_word(walk, guess.slot - 16) : guess.sp;
	java->frame.fp = guess.has_saved_fp && !java->doubt.shape.has_kept_fp
				 ? script_word(walk, guess.slot - 8)
				 : java->doubt.frame.fp;
	if (!is_return_address(walk, java->frame.pc, needs_call_target(java, number)) ||
	    calls_other_method(walk, java->frame.pc, java->doubt.method))
		return true;
	java->doubt.had_caller |= number == GUESS_BY_CODE;
	if (shown && java->doubt.is_shown)
		shown->anchor =
			guess.slot ? ANCHOR_AT(guess.slot) : ANCHOR_NEAR(java->doubt.frame.sp);
	if (java->doubt.depth == 1 && !java->doubt.has_registers)
		java->first_return = java->frame.pc;
	java->arrival = java->doubt.is_stub ? FROM_STUB : FROM_JAVA;
	java->callee = 0;
	walk->depth = java->doubt.depth;
	walk->stage = walk->after_site = SCRIPT_TAKES_FRAMES;
	return true;
}

static __always_inline void end_doubt(struct script_walk *walk)
{
	walk->hotspot.doubt.is_open = false;
	walk->hotspot.sure_depth = walk->depth;
}

/* The last guess. HotSpot itself calls a few stubs, through pointers, and those have no frames. */
static __always_inline bool has_native_caller(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;
	struct script_frame *stub = script_frame_at(walk, 0);
	struct caller_guess guess = guess_by_shape(&java->doubt.frame, NO_FRAME);
	__u64 pc = guessed_pc(walk, guess);

	if (!stub || java->doubt.depth != 1 || !java->doubt.is_shown || !java->doubt.is_stub ||
	    java->doubt.shape.words > 1 || is_in_loop(&walk->runtime.loop, pc) ||
	    !follows_call(read_code(walk, pc)) || call_target(&java->code, pc))
		return false;
	stub->anchor = guess.slot ? ANCHOR_AT(guess.slot) : ANCHOR_BY_LINK(guess.sp);
	walk->depth = 1;
	walk->after_site = SCRIPT_TAKES_FRAMES;
	end_doubt(walk);
	begin_stage(walk, SCRIPT_SEEKS_THREAD);
	return true;
}

/* Keeps only what no guess has led to. */
static __always_inline void give_up_guessing(struct script_walk *walk)
{
	struct script_frame *last = script_frame_at(walk, walk->hotspot.sure_depth - 1);

	if (last && walk->hotspot.sure_depth && walk->hotspot.doubt.is_shown)
		last->anchor |= ANCHOR_IS_LOOSE;
	walk->depth = at_most(walk->depth, walk->hotspot.sure_depth);
	end_script_walk(walk, LOST_GARBAGE);
}
