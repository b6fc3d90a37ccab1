/* What a worker finds out about the file of an interpreter. It holds for all who map that file. */
#pragma once

#include "script/python_layout.h"

enum language {
	LANGUAGE_NONE,
	LANGUAGE_PYTHON,
	LANGUAGES,
};

/* Why a runtime's frames are not read. */
enum runtime_refusal {
	RUNTIME_IS_READ,
	RUNTIME_TOO_OLD,
	RUNTIME_TOO_NEW,
	RUNTIME_ODD_BUILD, /* of a known version, but laid out otherwise */
	RUNTIME_REFUSALS,
};

/* The function that runs scripts, by file offsets: its body, and its cold part if it has one. */
struct evaluation_loop {
	struct {
		__u32 offset, size;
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
	struct python_layout python;
};
ASSERT_SIZE(struct runtime_description, 72);

static __always_inline bool is_in_loop(const struct evaluation_loop *loop, __u64 offset)
{
	return offset - loop->parts[0].offset < loop->parts[0].size ||
	       offset - loop->parts[1].offset < loop->parts[1].size;
}

/* Whether the mapping of @size bytes from @offset is the one that @state is counted from. */
static __always_inline bool maps_loop(const struct evaluation_loop *loop, __u64 offset, __u64 size)
{
	return loop->parts[0].offset - offset < size;
}
