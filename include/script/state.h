/*
 * Where the walk of a thread's script frames stands, and what each language's walker may do to it.
 *
 * Whoever runs a walk also defines the four hooks that are declared here.
 */
#pragma once

#include "script/description.h"
#include "script/entry.h"
#include "script/frame.h"
#include "script/hotspot_state.h"
#include "script/object_copy.h"
#include "script/thread_search.h"
#include "script/v8_state.h"

/* The verifier checks a global function once, wherever it is called from. */
#ifdef __bpf__
#define SCRIPT_SUBPROGRAM __noinline
#define SCRIPT_HOOK	  static
#else
#define SCRIPT_SUBPROGRAM static inline
#define SCRIPT_HOOK	  extern
#endif

enum script_stage {
	SCRIPT_BEGINS,
	SCRIPT_SEEKS_THREAD,
	SCRIPT_ASKS_LOCK,
	SCRIPT_TAKES_FRAMES,
	SCRIPT_SEEKS_CODE,
	SCRIPT_SEEKS_POSITION,
	SCRIPT_SEEKS_SAFEPOINT,
	SCRIPT_SCANS_CODE,
	SCRIPT_READS_TRANSLATION,
	SCRIPT_LISTS_SITE,
	SCRIPT_GUESSES_CALLER,
	SCRIPT_NAMES_FUNCTION,
	SCRIPT_HAS_PIECE, /* for the caller to send, before the next step: see piece_to_send() */
	SCRIPT_HAS_SITE,  /* likewise */
	SCRIPT_HAS_ENDED,
};

/* A copy of a stretch of the process's memory: see window.h. */
#define WINDOW_REACH 1024ULL

struct memory_window {
	__u64 start, end;
	__u64 words[(WINDOW_REACH + LONGEST_TEXT) / 8];
};

/* Some bytes in the process. */
struct remote_bytes {
	__u64 address;
	__u32 size;
	__u8 form, is_cut; /* as in struct name_piece_record */
};

struct python_walk {
	__u64 interpreter, next_thread, next_waiter;
	__u64 frame, cframe;   /* the next of each */
	__u64 code;	       /* of the last frame, */
	__u64 file, file_hash; /* and its file */
	bool is_generator;     /* likewise; up to 3.10 */
	bool may_be_entering;  /* see python_retreat() */
};

struct outgoing_piece {
	struct name_piece_record header;
	union {
		__u64 words[NAME_PIECE_SIZE / 8];
		struct script_frame frames[DEEPEST_SITE];
		struct source_place source;
	};
};

struct script_walk {
	/* For the caller to set: */
	struct runtime_description runtime;
	__u64 base; /* where the mapping of the loop puts file offset 0 */
	__u64 seed; /* of ids; each image needs its own */
	__u64 thread_pointer;
	__u32 pid, tid;
	struct script_entry entry;
	struct thread_search search; /* of the thread's last walk, or zeroes; this one updates it */
	__u64 sleeps_on;   /* the first argument of the system call that it sleeps in, or 0 */
	__u32 max_depth;   /* there must be room for one frame more */
	__u32 name_budget; /* the bytes that may be sent */
	struct native_stack {
		__u32 frames, loops;
		bool is_whole;
	} native;
	struct {
		__u64 phase;
		__u64 missed; /* the first address that could not be read */
		__u32 workspace;
	} kernel;      /* for its hooks, which a global one can give no more than the walk */
	bool was_sent; /* after a piece_to_send() */

	/* The walk's own: */
	__u8 stage;		       /* enum script_stage */
	__u8 after_naming, after_site; /* likewise */
	__u8 loss;		       /* enum script_mark */
	bool in_group;
	bool is_urgent; /* it has sent the place of something that may soon move */
	__u32 name_bytes;
	__u32 depth;	   /* frames so far */
	__u32 group_start; /* the first of those that have no anchor yet */
	__u32 steps;	   /* along the list at hand */
	__u64 checkpoint;  /* an earlier member of that list */
	__u64 function;	   /* of the last frame */
	struct remote_bytes parts[FUNCTION_PARTS];
	struct {
		__u64 object, hash;
	} seen[FUNCTION_PARTS]; /* see texts.h */
	__u32 calls;		/* of the loop: see end_call() */
	__u32 placed, passed;	/* see interleave.h */
	__s32 spare_calls;	/* likewise */
	union {
		struct python_walk python;
		struct hotspot_walk hotspot;
		struct v8_walk v8;
		__u64 own[OWN_WORDS];
	};
	struct memory_window frames, functions, texts, lines;
	struct outgoing_piece piece, site;

	/* For the next walks: see v8_code.h. They may hold anything. */
	__u16 code_hints[V8_CODE_HINTS];
};

SCRIPT_HOOK bool script_read(struct script_walk *walk, void *to, __u32 size, __u64 address);
/* Whether the function has been sent; with @learn, it now has. */
SCRIPT_HOOK bool script_knows(struct script_walk *walk, __u64 function, bool learn);
/* NULL if there is no room for it. */
SCRIPT_HOOK struct script_frame *script_frame_at(struct script_walk *walk, __u32 index);
/* The native_place() of a native frame, counted from the leaf. */
SCRIPT_HOOK __u32 script_native_place(struct script_walk *walk, __u32 index);

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	return value < limit ? value : limit;
}

/* 0 if it cannot be read. */
static __always_inline __u64 script_word(struct script_walk *walk, __u64 address)
{
	__u64 word;

	return script_read(walk, &word, sizeof(word), address) ? word : 0;
}

static __always_inline __u32 script_half(struct script_walk *walk, __u64 address)
{
	__u32 half;

	return script_read(walk, &half, sizeof(half), address) ? half : 0;
}

static __always_inline __u64 guessed_pc(struct script_walk *walk, struct caller_guess guess)
{
	return code_address(&walk->entry.regs,
			    guess.slot ? script_word(walk, guess.slot) : guess.pc);
}

static __always_inline struct outgoing_piece *piece_to_send(struct script_walk *walk)
{
	if (walk->stage == SCRIPT_HAS_SITE)
		return &walk->site;
	return walk->stage == SCRIPT_HAS_PIECE ? &walk->piece : NULL;
}

static __always_inline void push_script_frame(struct script_walk *walk, __u64 function,
					      __u32 position, __u32 anchor)
{
	struct script_frame *frame = script_frame_at(walk, walk->depth);

	if (frame) {
		*frame = (struct script_frame){ function, position, { anchor } };
		walk->depth++;
	}
}

/* Adds a frame to the group at hand, or begins one. */
static __always_inline void add_to_group(struct script_walk *walk, __u64 function, __u32 position)
{
	if (!walk->in_group)
		walk->group_start = walk->depth;
	push_script_frame(walk, function, position,
			  walk->in_group ? ANCHOR_SAME_CALL : ANCHOR_NEXT_CALL);
	walk->in_group = true;
}

static __always_inline void end_group(struct script_walk *walk, __u32 anchor)
{
	struct script_frame *first = script_frame_at(walk, walk->group_start);

	if (first && walk->in_group)
		first->anchor = anchor;
	walk->in_group = false;
}

/* Ends a group that has no address for an anchor. */
static __always_inline void end_call(struct script_walk *walk)
{
	walk->calls += walk->in_group;
	walk->in_group = false;
}

/* The next frames turn out to share the call that has just been ended. */
static __always_inline void reopen_call(struct script_walk *walk)
{
	walk->calls -= !walk->in_group && walk->depth;
	walk->in_group = walk->depth;
}

/* Once the groups are all that this native stack runs. */
static __always_inline void conclude_calls(struct script_walk *walk)
{
	struct script_frame *innermost = script_frame_at(walk, 0);

	if (innermost && walk->depth && innermost->anchor == ANCHOR_NEXT_CALL)
		innermost->anchor = ANCHOR_OF_CALLS(walk->calls);
}

/* @loss stands for the frames that remain, unless it is MARK_NONE. */
static __always_inline void end_script_walk(struct script_walk *walk, enum script_mark loss)
{
	walk->loss = loss;
	walk->stage = SCRIPT_HAS_ENDED;
}

/* For a chain that turns out to be none, so that no frame of it can be believed. */
static __always_inline void disown_frames(struct script_walk *walk)
{
	walk->depth = 0;
	walk->in_group = false;
	end_script_walk(walk, LOST_GARBAGE);
}

static __always_inline void begin_stage(struct script_walk *walk, enum script_stage stage)
{
	walk->stage = stage;
	walk->steps = 0;
	walk->checkpoint = 0;
}

static __always_inline bool surely_runs_no_script(const struct script_walk *walk)
{
	return !walk->native.loops && walk->native.is_whole;
}

static __always_inline bool may_search_threads(struct script_walk *walk)
{
	if (surely_runs_no_script(walk))
		return false;
	if (!walk->search.rests)
		return true;
	walk->search.rests--;
	return false;
}

/* Counts a step to @member of a list. Brent's method finds a circle in a few rounds of it. */
static __always_inline bool goes_in_circles(struct script_walk *walk, __u64 member)
{
	if (member == walk->checkpoint)
		return true;
	if (!(walk->steps & (walk->steps + 1)))
		walk->checkpoint = member;
	walk->steps++;
	return false;
}
