/*
 * Walks the Java frames of a HotSpot thread, and the stubs among them, on the native stack.
 *
 *   an interpreted frame   has a frame pointer, and its method at a fixed place
 *   a compiled frame       has the size that its blob tells
 *   the call stub          is where native code has called Java, and leads to the frames before
 */
#pragma once

#include "script/hotspot_chunks.h"
#include "script/hotspot_guesses.h"
#include "script/hotspot_threads.h"

#define WRAPPER_ANCHOR 32

/* One that not all versions have. A read that fails is dear. */
static __always_inline __u64 hotspot_variable(struct script_walk *walk, __u64 address)
{
	return address ? script_word(walk, address) : 0;
}

static __always_inline void hotspot_begin(struct script_walk *walk)
{
	const struct hotspot_layout *layout = &walk->runtime.hotspot;
	struct hotspot_walk *java = &walk->hotspot;
	__u64 queue = script_word(walk, layout->variables.interpreter);

	java->interpreter = script_word(walk, queue + layout->interpreter.start);
	java->interpreter_size = script_half(walk, queue + layout->interpreter.size);
	java->call_stub_return = script_word(walk, layout->variables.call_stub_return);
	java->return_barrier = hotspot_variable(walk, layout->variables.return_barrier);
	java->archive = hotspot_variable(walk, layout->variables.archive);
	java->archive_end = hotspot_variable(walk, layout->variables.archive_end);
	java->blob = java->method = java->chunk.object = java->first_return = 0;
	java->frame = jit_frame_of(&walk->entry.regs);
	java->arrival = walk->entry.interrupted ? BY_INTERRUPT : FROM_NATIVE;
	java->has_ended = false;
	end_doubt(walk);
	begin_stage(walk, walk->entry.is_found ? SCRIPT_TAKES_FRAMES : SCRIPT_SEEKS_THREAD);
}

/* For a frame that makes no sense, and has not been added. */
static __always_inline void hotspot_fail(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;

	if (java->chunk.object)
		give_up_chunks(walk);
	else if (!java->doubt.is_open)
		end_script_walk(walk, LOST_GARBAGE);
	else if (walk->depth >= java->doubt.depth)
		walk->stage = SCRIPT_GUESSES_CALLER;
	else
		give_up_guessing(walk);
}

static __always_inline __u32 hotspot_anchor(const struct hotspot_walk *java, __u64 slot)
{
	return java->chunk.object ? ANCHOR_SAME_CALL : ANCHOR_AT(slot);
}

static __always_inline void go_to_caller(struct hotspot_walk *java, __u64 method,
					 struct jit_frame caller)
{
	java->frame = caller;
	java->callee = method;
	java->arrival = FROM_JAVA;
}

/* The index in the bytecode of the method that has been identified; negative if it is none. */
static __always_inline __s64 bytecode_index(struct script_walk *walk, __u64 saved)
{
	const struct hotspot_walk *java = &walk->hotspot;
	__u64 live = register_value(&walk->entry.regs, REGISTER_BYTECODE) - java->bytecode;

	/* A native method may have none. JDK 8 keeps the index itself while it collects. */
	if (saved <= java->bytecode_size && (!java->bytecode_size || walk->runtime.major <= 8))
		return (__s64)saved;
	if (saved - java->bytecode > java->bytecode_size)
		return -1;
	return (__s64)(java->arrival == BY_INTERRUPT && live < java->bytecode_size
			       ? live
			       : saved - java->bytecode);
}

SCRIPT_SUBPROGRAM bool take_interpreted_frame(struct script_walk *walk)
{
	const struct interpreted_frame *slots;
	struct hotspot_walk *java;
	__u64 fp, sp, link;
	__s64 index;

	if (!walk)
		return false;
	java = &walk->hotspot;
	fp = java->frame.fp;
	if (fp % 8 || fp - java->frame.sp >= FURTHEST_ANCHOR ||
	    fp - java->frame.sp < INTERPRETED_FRAME_SIZE(walk->runtime.major))
		return false;
	slots = (const void *)read_through(walk, &walk->frames, fp - BELOW_INTERPRETED_FRAME,
					   sizeof(*slots));
	if (!slots || !hotspot_identify(walk, slots->method))
		return false;
	index = bytecode_index(walk, saved_bytecode(slots, walk->runtime.major));
	if (index < 0 || (!walk->depth && !java->doubt.is_open && walk->entry.is_found &&
			  is_in_transit(&java->frame, slots->last_sp, walk->runtime.major)))
		return false;
	push_script_frame(walk, walk->function, index, hotspot_anchor(java, fp + 8));
	sp = slots->caller_sp;
	link = slots->caller_fp;
	if (java->chunk.object) {
		sp = follow_chunk_link(fp, slots->locals) + 8 >= java->chunk.end
			     ? java->chunk.end
			     : follow_chunk_link(fp, sp);
		link = follow_chunk_link(fp, link);
	}
	go_to_caller(java, slots->method, (struct jit_frame){ slots->return_address, sp, link });
	hotspot_name_if_new(walk);
	return true;
}

/* A method that is being deoptimized returns to a handler, and keeps where it really was. */
static __always_inline __u64 original_pc(struct script_walk *walk)
{
	const struct hotspot_walk *java = &walk->hotspot;

	if (java->frame.pc != blob_section(walk, SECTION_DEOPTIMIZER) &&
	    java->frame.pc != blob_section(walk, SECTION_HANDLE_DEOPTIMIZER))
		return java->frame.pc;
	return script_word(walk, java->frame.sp +
					 blob_int(java, walk->runtime.hotspot.nmethod.original_pc));
}

/* Of a method that is in the middle of a call of another. */
SCRIPT_SUBPROGRAM bool take_calling_frame(struct script_walk *walk)
{
	struct hotspot_walk *java;
	const __u64 *saved;
	__u64 offset, sp, link;

	if (!walk)
		return false;
	java = &walk->hotspot;
	offset = original_pc(walk) - blob_section(walk, SECTION_CODE);
	sp = java->frame.sp + 8ULL * blob_frame_words(walk);
	saved = (const void *)read_through(walk, &walk->frames, sp - 16, 16);
	if (!saved || sp == java->frame.sp || offset >= blob_length(walk))
		return false;
	add_method_frame(walk, offset << 1 | (java->arrival != FROM_JAVA),
			 hotspot_anchor(java, sp - 8));
	link = java->chunk.object ? follow_chunk_link(sp - 16, saved[0]) : saved[0];
	go_to_caller(java, blob_method(walk), (struct jit_frame){ saved[1], sp, link });
	return true;
}

/* Of a stub, or of a method that may be anywhere in its code. */
SCRIPT_SUBPROGRAM int take_doubtful_frame(struct script_walk *walk)
{
	struct hotspot_walk *java;
	struct frame_shape shape;
	__u64 pc, offset;
	__s64 complete;

	if (!walk)
		return 0;
	java = &walk->hotspot;
	pc = blob_is_method(walk) ? original_pc(walk) : java->frame.pc;
	offset = pc - blob_section(walk, SECTION_CODE);
	complete = blob_small(walk, walk->runtime.hotspot.blob.frame_complete);
	shape = (struct frame_shape){ blob_frame_words(walk) };
	if (java->arrival == BY_INTERRUPT)
		shape = shape_of_frame(read_code(walk, pc), shape.words,
				       complete > 0 ? complete - (__s64)offset : 0);
	if (!blob_is_method(walk)) {
		begin_doubt(walk, shape, true);
		add_stub_frame(walk, pc, ANCHOR_NEAR(java->frame.sp));
	} else if (pc >= blob_section(walk, SECTION_STUBS) && java->arrival == BY_INTERRUPT) {
		/* On its way to a callee. */
		begin_doubt(walk, NO_FRAME, false);
	} else {
		begin_doubt(walk, shape, true);
		offset += java->arrival == BY_INTERRUPT;
		add_method_frame(walk,
				 shape.is_partial ? POSITION_ENTRY : offset << 1 | POSITION_IS_NEAR,
				 ANCHOR_NEAR(java->frame.sp));
	}
	return 0;
}

/* Native code has called Java, and noted on its stack where Java had called it. */
static __always_inline bool take_call_stub(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;
	__u64 fp = java->frame.fp, wrapper = script_word(walk, fp - BELOW_CALL_WRAPPER);

	if (java->chunk.object || fp - java->frame.sp >= FURTHEST_ANCHOR ||
	    wrapper - fp >= FURTHEST_ANCHOR)
		return false;
	add_stub_frame(walk, java->frame.pc, ANCHOR_AT(fp + 8));
	end_doubt(walk);
	if (!follow_frame_anchor(walk, wrapper + WRAPPER_ANCHOR))
		java->has_ended = true;
	return true;
}

static __always_inline bool hotspot_take_frame(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;
	__u64 pc = java->frame.pc = code_address(&walk->entry.regs, java->frame.pc);
	bool is_innermost = !walk->depth && !java->doubt.is_open;

	if (is_interpreter(java, pc)) {
		if (take_interpreted_frame(walk))
			return true;
		if (is_innermost)
			begin_doubt(walk, (struct frame_shape){ 0 }, false);
		return is_innermost;
	}
	if (pc && pc == java->return_barrier)
		return pass_return_barrier(walk);
	if ((java->doubt.is_open && calls_other_method(walk, pc, java->callee)) ||
	    !find_blob(walk, pc))
		return false;
	if (pc == java->call_stub_return ||
	    (is_innermost && is_in_call_stub(pc, java->call_stub_return)))
		return take_call_stub(walk);
	if (java->chunk.object || (java->arrival >= FROM_STUB && blob_is_method(walk)))
		return blob_is_method(walk) && take_calling_frame(walk);
	take_doubtful_frame(walk);
	return true;
}

/* Between frames. False if that has been the step. */
static __always_inline bool has_next_frame(struct script_walk *walk)
{
	struct hotspot_walk *java = &walk->hotspot;

	if (java->doubt.is_open && walk->depth >= java->doubt.depth + FRAMES_FOR_PROOF)
		end_doubt(walk);
	if (java->has_ended)
		end_script_walk(walk, MARK_NONE);
	else if (walk->depth >= walk->max_depth)
		end_script_walk(walk, LOST_TOO_DEEP);
	else if (has_left_chunk(java))
		leave_chunk(walk);
	else
		return true;
	return false;
}

static __always_inline void java_step(struct script_walk *walk)
{
	switch (walk->stage) {
	case SCRIPT_BEGINS:
		return hotspot_begin(walk);
	case SCRIPT_SEEKS_THREAD:
		return hotspot_seek_thread(walk);
	case SCRIPT_TAKES_FRAMES:
		if (has_next_frame(walk) && !hotspot_take_frame(walk))
			hotspot_fail(walk);
		return;
	case SCRIPT_SEEKS_CODE:
		return seek_stub(walk);
	case SCRIPT_SCANS_CODE:
		return seek_loop(walk);
	case SCRIPT_SEEKS_SAFEPOINT:
	case SCRIPT_LISTS_SITE:
		if (walk->stage == SCRIPT_SEEKS_SAFEPOINT ? seek_place(walk) : list_scope(walk))
			return;
		walk->depth--;
		return hotspot_fail(walk);
	case SCRIPT_GUESSES_CALLER:
		if (!guess_caller(walk) && !has_native_caller(walk))
			give_up_guessing(walk);
	}
}
