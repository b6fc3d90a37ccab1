/*
 * Text that a program has copied to anonymous memory at the same address, for the sake of huge
 * pages, is still its file's. We can see that memory lies where a file's text would, but only
 * userspace can compare the two. So the walk is handed over until that has answered.
 *
 * The id of a question holds the file, the range and some of what is in it. So forked children
 * share a yes, and other code in the same place does not. A no is kept for the place alone, since a
 * JIT keeps changing its bytes.
 */
#pragma once

#include "common.h"

/* The offset of a range that awaits an answer. Its code id is that of the question. */
#define UNANSWERED (~0ULL)

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_COPY_ANSWERS);
	__type(key, __u64);
	__type(value, struct copy_answer);
} copies SEC(".maps");

/* What cannot be read counts as zeroes. */
struct fingerprint {
	__u64 start[8], middle[8];
};

static __always_inline __u64 id_of_question(const struct code_range *range,
					    struct fingerprint *bytes)
{
	__u64 middle = range->start + (range->end - range->start) / 2;
	__u64 place = stir(stir(range->code, range->start), range->end);

	bpf_probe_read_user(bytes->start, sizeof(bytes->start), (void *)range->start);
	bpf_probe_read_user(bytes->middle, sizeof(bytes->middle), (void *)middle);
	return PLACE_OF_QUESTION(place) | (__u32)stir(place, id_of_words(bytes, sizeof(*bytes))) |
	       1;
}

/* @range describes the file that it may be a copy of. False if it has become a question. */
__noinline bool apply_copy_answer(struct code_range *range, struct fingerprint *scratch)
{
	const struct copy_answer *answer;
	__u64 id, place;

	if (!range || !scratch)
		return false;
	id = id_of_question(range, scratch);
	answer = bpf_map_lookup_elem(&copies, &id);
	if (answer) {
		range->offset = answer->offset;
		return true;
	}
	place = PLACE_OF_QUESTION(id);
	answer = bpf_map_lookup_elem(&copies, &place);
	if (answer && bpf_ktime_get_ns() < answer->denied_until_ns) {
		range->code = 0;
		return true;
	}
	range->code = id;
	range->offset = UNANSWERED;
	return false;
}
