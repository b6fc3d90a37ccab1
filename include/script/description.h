/*
 * What a walk must know of a runtime. A worker finds it in the runtime's file, and it holds for all
 * who map that. Only HotSpot tells its layout no sooner than it runs, so each JVM has its own.
 */
#pragma once

#include "script/hotspot_layout.h"
#include "script/languages.h"
#include "script/python_layout.h"
#include "script/v8_layout.h"

/* Why a runtime's frames are not read. */
enum runtime_refusal {
	RUNTIME_IS_READ,
	RUNTIME_TOO_OLD,
	RUNTIME_TOO_NEW,
	RUNTIME_ODD_BUILD, /* of a known version, but laid out otherwise */
	RUNTIME_REFUSALS,
};

/*
 * The code that runs scripts, by file offsets: an interpreter's loop and its cold part, or V8's
 * builtins. For a JVM it is the code cache, by addresses.
 */
struct evaluation_loop {
	struct {
		__u64 offset, size;
	} parts[2];
};

/* What an interpreter's JIT does to the native stack: see jit_rules.h. */
enum jit_kind {
	JIT_IS_UNKNOWN,
	JIT_TAKES_LOOPS_FRAME, /* the loop jumps to its code, which is in shared memory */
	JIT_SAVES_REGISTERS,   /* the interpreter calls its code, which pushes a few */
};

/* Declares what a language keeps in a description's @layout, or in a walk's @own. */
#define OWN_WORDS 16
#define OWN_STRUCT(name, ...)                               \
	struct __attribute__((may_alias)) name __VA_ARGS__; \
	_Static_assert(sizeof(struct name) <= 8ULL * OWN_WORDS, #name " is too large")

struct runtime_description {
	struct evaluation_loop loop;
	__s64 state; /* its global state, from where a mapping of the loop puts file offset 0 */
	__u8 language;
	__u8 refusal;
	__u8 major, minor, patch;
	__u8 knows_patch;
	__u8 is_free_threaded;
	__u8 jit; /* enum jit_kind */
	union {
		struct python_layout python;
		struct v8_layout v8;
		struct hotspot_layout hotspot;
		__s64 hotspot_symbols[HOTSPOT_SYMBOLS]; /* of its file: like @state, or 0 */
		__u64 layout[OWN_WORDS];
	};
};
ASSERT_SIZE(struct runtime_description, 336);

static __always_inline bool is_before(const struct runtime_description *runtime, __u8 major,
				      __u8 minor)
{
	return (runtime->major << 8 | runtime->minor) < (major << 8 | minor);
}

static __always_inline bool is_in_loop(const struct evaluation_loop *loop, __u64 offset)
{
	return offset - loop->parts[0].offset < loop->parts[0].size ||
	       offset - loop->parts[1].offset < loop->parts[1].size;
}

/* Whether the mapping of @size bytes from @offset is the one that @state is counted from. */
static __always_inline bool maps_loop(const struct evaluation_loop *loop, __u64 offset, __u64 size)
{
	return loop->parts[0].size && (loop->parts[0].offset - offset < size ||
				       offset - loop->parts[0].offset < loop->parts[0].size);
}
