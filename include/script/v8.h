/*
 * Walks the JavaScript frames of a V8 thread. They lie on the native stack, and all keep frame
 * pointers. Below its frame pointer, a frame has a number for its type, or else a context and a
 * function.
 */
#pragma once

#include "script/v8_maglev.h"

#define V8_ENTRY_FRAME		 1
#define V8_CONSTRUCT_ENTRY_FRAME 2
#define V8_FRAME_TYPES		 64

/* Between a broken native walk and the way out of JavaScript. */
#define MOST_NATIVE_FRAMES 256

static __always_inline bool is_builtin(const struct script_walk *walk, __u64 pc)
{
	return is_in_loop(&walk->runtime.loop, pc - walk->base) ||
	       (walk->entry.other_base &&
		is_in_loop(&walk->runtime.loop, pc - walk->entry.other_base));
}

static __always_inline const struct v8_frame *v8_read_frame(struct script_walk *walk)
{
	__u64 fp = walk->v8.frame.fp;

	return fp % 8 ? NULL
		      : (const void *)read_through(walk, &walk->frames, fp - BELOW_V8_FRAME,
						   sizeof(struct v8_frame));
}

/* V8_FRAME_TYPES if it has none. */
static __always_inline __u32 type_of_frame(const struct v8_frame *slots)
{
	return slots->context & 1 ? V8_FRAME_TYPES : at_most(slots->context >> 1, V8_FRAME_TYPES);
}

static __always_inline bool is_among(__u32 types, __u32 type)
{
	return type < 32 && (types >> type & 1);
}

static __always_inline void v8_go_to_caller(struct script_walk *walk, __u64 pc, __u64 fp)
{
	struct v8_walk *v8 = &walk->v8;

	v8->frame = (struct jit_frame){ code_address(&walk->entry.regs, pc), 0,
					fp > v8->frame.fp ? fp : 0 };
	v8->pc_kind = PC_OF_RETURN;
}

static __always_inline void v8_begin(struct script_walk *walk)
{
	struct v8_walk *v8 = &walk->v8;

	v8->frame = jit_frame_of(&walk->entry.regs);
	v8->pc_kind = walk->entry.interrupted ? PC_OF_INTERRUPT : PC_OF_RETURN;
	v8->code.size = v8->shared = v8->script = v8->script_id = v8->searched = 0;
	v8->code_map = 0;
	__builtin_memset(v8->maps, 0, sizeof(v8->maps));
	begin_stage(walk, walk->entry.is_found ? SCRIPT_TAKES_FRAMES : SCRIPT_SEEKS_THREAD);
	if (!walk->entry.is_found && walk->native.is_whole)
		end_script_walk(walk, MARK_NONE);
}

/* V8's own C++ keeps frame pointers, which may lead on from where the native walk has ended. */
static __always_inline void v8_seek_exit(struct script_walk *walk)
{
	struct v8_walk *v8 = &walk->v8;
	const struct v8_frame *slots = v8_read_frame(walk);

	if (!slots || walk->steps++ == MOST_NATIVE_FRAMES || slots->caller_fp <= v8->frame.fp)
		end_script_walk(walk, MARK_NONE);
	else if (!is_builtin(walk, v8->frame.pc))
		v8_go_to_caller(walk, slots->return_address, slots->caller_fp);
	else if (is_among(walk->runtime.v8.exit_frames, type_of_frame(slots)))
		walk->stage = SCRIPT_TAKES_FRAMES;
	else
		end_script_walk(walk, LOST_NO_THREAD);
}

/* For a leaf that has no frame, so that the one at fp is its caller's. */
SCRIPT_SUBPROGRAM int v8_guess_pc(struct script_walk *walk)
{
	struct code_bytes *code;
	struct v8_walk *v8;

	if (!walk)
		return 0;
	v8 = &walk->v8;
	code = (void *)&v8->object;
	v8->pc_kind = PC_GUESSED;
	v8->frame.pc = guessed_pc(walk, guess_by_shape(&v8->frame, NO_FRAME));
	if (!script_read(walk, code, sizeof(*code), v8->frame.pc - sizeof(code->before)) ||
	    !follows_call(code))
		v8->frame.pc = 0;
	return 0;
}

static __always_inline void add_optimized_frame(struct script_walk *walk, __u32 anchor)
{
	struct v8_walk *v8 = &walk->v8;
	__u64 offset = v8->frame.pc - v8->code.start - (v8->pc_kind != PC_OF_INTERRUPT);

	v8->is_optimized = true;
	v8->maglev.is_used = false;
	if (!add_compiled_frame(walk, v8->code.id, offset, anchor))
		return;
	if (is_maglev(walk))
		begin_safepoint_search(walk, offset);
	else
		begin_table(walk, v8->code.positions, (__s64)offset);
}

/* The function has been identified. The offset is saved only for calls. */
static __always_inline void add_plain_frame(struct script_walk *walk, const struct v8_frame *slots)
{
	const struct v8_layout *layout = &walk->runtime.v8;
	struct v8_walk *v8 = &walk->v8;
	__s64 offset = small_integer(slots->bytecode_offset) - (layout->bytecode.start - 1LL);
	__u32 anchor = ANCHOR_AT(v8->frame.fp + 8);

	v8->is_optimized = v8->maglev.is_used = false;
	if (v8->pc_kind != PC_OF_RETURN || !is_builtin(walk, v8->frame.pc) || !v8->script_id ||
	    (__u32)slots->bytecode_offset || offset < 0) {
		push_script_frame(walk, walk->function, 0, anchor);
		v8_name_if_new(walk);
	} else if (add_compiled_frame(walk, function_id(walk->function), offset, anchor)) {
		begin_bytecode_table(walk, slots->bytecode, offset);
	}
}

/* Whether the innermost frame has got as far as @size bytes below fp. */
static __always_inline bool has_pushed(const struct v8_walk *v8, __u64 size)
{
	return v8->pc_kind == PC_OF_RETURN || v8->frame.fp - v8->frame.sp >= size;
}

/* C++ has called JavaScript, and noted where that had called it. */
static __always_inline void leave_entry_frame(struct script_walk *walk,
					      const struct v8_frame *slots)
{
	if (!has_pushed(&walk->v8, BELOW_V8_FRAME))
		end_script_walk(walk, LOST_NO_THREAD);
	else if (slots->outer_exit)
		v8_go_to_caller(walk, 0, slots->outer_exit);
	else
		end_script_walk(walk, MARK_NONE);
}

static __always_inline bool is_in_optimized_code(const struct script_walk *walk)
{
	return is_in_code(&walk->v8, walk->v8.frame.pc) && is_optimized(walk);
}

/* Of a frame that has @type, or else the function with @shared. False if it makes no sense. */
static __always_inline bool show_frame(struct script_walk *walk, const struct v8_frame *slots,
				       __u32 type, __u64 shared)
{
	struct v8_walk *v8 = &walk->v8;
	__u32 anchor = ANCHOR_AT(v8->frame.fp + 8);

	if (is_in_optimized_code(walk) && (v8->pc_kind != PC_GUESSED || shared == v8->code.shared))
		add_optimized_frame(walk, anchor);
	else if (shared && v8_identify(walk, shared))
		add_plain_frame(walk, slots);
	else if (is_in_code(v8, v8->frame.pc) && v8->code.kind == V8_REGEXP_KIND)
		push_script_frame(walk, MARK_REGEXP, 0, anchor);
	else if (is_among(walk->runtime.v8.wasm_frames, type) && !is_builtin(walk, v8->frame.pc))
		push_script_frame(walk, MARK_WEBASSEMBLY, 0, anchor);
	else if (type < V8_FRAME_TYPES || !has_pushed(v8, 16))
		return true;
	else if (walk->depth) /* The collector may be moving its function. */
		push_script_frame(walk, LOST_NAME_UNREADABLE, 0, anchor);
	else
		return false;
	return true;
}

/* Optimized code that is in its prologue or its epilogue has the frame of its caller at fp. */
static __always_inline bool is_outside_frame(const struct script_walk *walk, __u64 shared)
{
	const struct v8_walk *v8 = &walk->v8;

	return v8->pc_kind == PC_OF_INTERRUPT && is_in_optimized_code(walk) && has_pushed(v8, 16) &&
	       shared != v8->code.shared;
}

static __always_inline void leave_frame(struct script_walk *walk, const struct v8_frame *slots)
{
	struct v8_walk *v8 = &walk->v8;
	__u32 type = has_pushed(v8, 8) ? type_of_frame(slots) : 0;
	/* Optimized code that has made a call is proof enough of its function. */
	bool needs_function = type == V8_FRAME_TYPES && has_pushed(v8, 16) &&
			      !(v8->pc_kind == PC_OF_RETURN && is_in_optimized_code(walk));
	__u64 shared = needs_function ? v8_shared_of(walk, slots->function) : 0;

	if (is_outside_frame(walk, shared)) {
		add_optimized_frame(walk, ANCHOR_NEAR(v8->frame.sp));
		v8_guess_pc(walk);
	} else if (type == V8_ENTRY_FRAME || type == V8_CONSTRUCT_ENTRY_FRAME) {
		leave_entry_frame(walk, slots);
	} else if (show_frame(walk, slots, type, shared)) {
		v8_go_to_caller(walk, slots->return_address, slots->caller_fp);
	} else {
		end_script_walk(walk, LOST_GARBAGE);
	}
}

/* Once its code has been sought. */
SCRIPT_SUBPROGRAM int v8_add_frame(struct script_walk *walk)
{
	const struct v8_frame *slots;

	if (!walk)
		return 0;
	slots = v8_read_frame(walk);
	walk->stage = SCRIPT_TAKES_FRAMES;
	if (slots)
		leave_frame(walk, slots);
	else
		end_script_walk(walk, LOST_UNREADABLE);
	return 0;
}

static __always_inline void v8_take_frame(struct script_walk *walk)
{
	struct v8_walk *v8 = &walk->v8;
	const struct v8_frame *slots = v8_read_frame(walk);

	if (!v8->frame.fp)
		return end_script_walk(walk, LOST_GARBAGE);
	if (walk->depth >= walk->max_depth)
		return end_script_walk(walk, LOST_TOO_DEEP);
	if (v8->pc_kind == PC_OF_INTERRUPT && is_builtin(walk, v8->frame.pc))
		v8_guess_pc(walk);
	/* WebAssembly is not among the objects. */
	if (!v8->frame.pc || is_builtin(walk, v8->frame.pc) || is_in_code(v8, v8->frame.pc) ||
	    (slots && is_among(walk->runtime.v8.wasm_frames, type_of_frame(slots))) ||
	    !begin_code_search(walk))
		v8_add_frame(walk);
}

static __always_inline void javascript_step(struct script_walk *walk)
{
	switch (walk->stage) {
	case SCRIPT_BEGINS:
		return v8_begin(walk);
	case SCRIPT_SEEKS_THREAD:
		return v8_seek_exit(walk);
	case SCRIPT_TAKES_FRAMES:
		return v8_take_frame(walk);
	case SCRIPT_SEEKS_CODE:
		if (!v8_seek_code(walk))
			v8_add_frame(walk);
		return;
	case SCRIPT_SEEKS_POSITION:
		return v8_seek_position(walk);
	case SCRIPT_SEEKS_SAFEPOINT:
		return v8_seek_safepoint(walk);
	case SCRIPT_SCANS_CODE:
		return v8_seek_check(walk);
	case SCRIPT_READS_TRANSLATION:
		return v8_read_translation(walk);
	case SCRIPT_LISTS_SITE:
		return walk->v8.maglev.is_used ? v8_list_translation(walk) : v8_list_site(walk);
	}
}
