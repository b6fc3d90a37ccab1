/*
 * What a walk must know of a runtime. A worker finds it in the runtime's file, and it holds for all
 * who map that. Only HotSpot tells its layout no sooner than it runs, so each JVM has its own.
 */
#pragma once

#include "script/hotspot_layout.h"
#include "script/python_layout.h"
#include "script/v8_layout.h"

enum language {
	LANGUAGE_NONE,
	LANGUAGE_PYTHON,
	LANGUAGE_JAVA,
	LANGUAGE_JAVASCRIPT,
	LANGUAGES,
};

typedef __u8 language_set; /* a bit for each */
#define ALL_LANGUAGES ((language_set)~0U)

/* Why a runtime's frames are not read. */
enum runtime_refusal {
	RUNTIME_IS_READ,
	RUNTIME_TOO_OLD,
	RUNTIME_TOO_NEW,
	RUNTIME_ODD_BUILD, /* of a known version, but laid out otherwise */
	RUNTIME_REFUSALS,
};

/*
 * The code that runs scripts, by file offsets: CPython's loop and its cold part, or V8's builtins.
 * For a JVM it is the code cache, by addresses.
 */
struct evaluation_loop {
	struct {
		__u64 offset, size;
	} parts[2];
};

struct runtime_description {
	struct evaluation_loop loop;
	__s64 state; /* its global state, from where a mapping of the loop puts file offset 0 */
	__u8 language;
	__u8 refusal;
	__u8 major, minor, patch;
	__u8 knows_patch;
	__u8 is_free_threaded;
	__u8 reserved;
	union {
		struct python_layout python;
		struct v8_layout v8;
		struct hotspot_layout hotspot;
		__s64 hotspot_symbols[HOTSPOT_SYMBOLS]; /* of its file: like @state, or 0 */
	};
};
ASSERT_SIZE(struct runtime_description, 336);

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
