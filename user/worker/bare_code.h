/*
 * The code of a file for which it has no rules, and a first look at that: where instructions begin,
 * and what leads to them. Data may lie among code, so a mark is a hint and never a fact.
 */
#pragma once

#include "decode/instruction.h"
#include "worker/row_builder.h"

/* More would take too long, and a program of that size without tables keeps frame pointers. */
#define MOST_BARE_CODE (32 * MIB)

enum mark {
	MARK_START = 1 << 0,  /* of an instruction that the one before may not lead to */
	MARK_TARGET = 1 << 1, /* of a jump or a branch */
	MARK_CALLED = 1 << 2,
	MARK_MENTIONED = 1 << 3, /* an instruction takes its address */
	MARK_LISTED = 1 << 4,	 /* so does a symbol, a relocation or other data */
	MARK_AFTER_CALL = 1 << 5,
};

#define MARKS_OF_WAYS_IN (MARK_TARGET | MARK_CALLED | MARK_MENTIONED | MARK_LISTED)

struct gap {
	u64 start, end; /* link-time addresses */
	const u8 *bytes;
	u32 place;	 /* of its first byte, among those of all gaps */
	bool is_doubted; /* it has rules, which are to yield to what is certain */
};

struct bare_code {
	VEC(struct gap) gaps; /* in order */
	u32 size;
	u8 *marks; /* for each place */
	/* Decoding takes most of the time, so the instructions at the first places are kept. */
	VEC(struct instruction) decoded;
	u32 *decoded_at; /* by place: an index + 1, or 0 */
};

/*
 * Finds the gaps that the spans of @builder leave, or doubt. Unless @is_thorough it takes only a
 * few small ones, such as those of the C runtime's stubs, which every file has.
 */
void bare_code_init(struct bare_code *code, struct row_builder *builder, bool is_thorough);
void bare_code_deinit(struct bare_code *code);

const struct gap *gap_at(const struct bare_code *code, u64 address);
/* @address must lie in @gap. */
struct instruction instruction_at(const struct bare_code *code, const struct gap *gap, u64 address);

static inline u32 place_in(const struct gap *gap, u64 address)
{
	return gap->place + (u32)(address - gap->start);
}
