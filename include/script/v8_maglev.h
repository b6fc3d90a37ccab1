/*
 * Lists the site of a frame in the code of Maglev, the middle tier of V8 13. That has no table of
 * positions. But each call and each check has a translation, which tells the deoptimizer what
 * interpreted frames to make there, outermost first.
 *
 * A translation is a list of operations. It may take stretches of them from an earlier one, its
 * basis, in which they have the same places.
 */
#pragma once

#include "script/v8_positions.h"

/* In what the code has for its deoptimizer. Each exit has an entry of three items. */
#define MAGLEV_TRANSLATIONS	 (V8_ITEMS + 8 * 0)
#define MAGLEV_BYTECODES	 (V8_ITEMS + 8 * 2)
#define MAGLEV_FIRST_EXIT	 (V8_ITEMS + 8 * 9)
#define MAGLEV_TRANSLATION(exit) (V8_ITEMS + 8U * (12 + 3U * (__u32)(exit) + 1))

/* A check that is further off says nothing of where a thread is. */
#define FURTHEST_CHECK	512
#define MOST_OPERATIONS 2048

enum translation_operation {
	LAST_INTERPRETED_FRAME = 1,
	LAST_SCRIPT_FRAME = 3, /* the others are of builtins */
	BEGIN_TRANSLATION = 14,
	BEGIN_WITH_FEEDBACK,
	TAKE_FROM_BASIS = 44, /* a higher one is the same, with its count added */
	TRANSLATION_OPERATIONS,
};

static __always_inline __u32 operands_of(__u32 operation)
{
	/* Four bits for each of the first sixteen. */
	if (operation < 16)
		return 0x3300133343123346 >> 4 * operation & 15;
	if (operation == 19 || operation == 37 || operation > TAKE_FROM_BASIS)
		return 0;
	return operation == 43 ? 2 : 1;
}

static __always_inline bool is_maglev(const struct script_walk *walk)
{
	return walk->v8.code.kind == walk->runtime.v8.code.maglev_kind;
}

/* Takes one number, which has seven bits in a byte, from the bytes at *@at. */
SCRIPT_SUBPROGRAM __u32 take_operand(struct script_walk *walk, __u64 *at)
{
	__u64 bytes = walk && at ? script_word(walk, *at) : 0;
	__u32 value = 0;

	for (int i = 0; at && i < 5; i++, bytes >>= 8) {
		value |= (bytes & 0x7f) << 7 * i;
		++*at;
		if (!(bytes & 0x80))
			break;
	}
	return value;
}

/* Makes the operation at *@at that of the walk, and passes it. */
SCRIPT_SUBPROGRAM int take_operation(struct script_walk *walk, __u64 *at)
{
	struct maglev_walk *maglev;
	__u32 count;

	if (!walk || !at)
		return 0;
	maglev = &walk->v8.maglev;
	maglev->operation = (__u8)script_half(walk, (*at)++);
	count = operands_of(maglev->operation);
	opaque(count);
	for (__u32 i = 0; i < MOST_OPERANDS && i != count; i++)
		maglev->operands[i] = take_operand(walk, at);
	return 0;
}

/* The function itself is certain. */
static __always_inline void do_without_translation(struct script_walk *walk)
{
	walk->v8.maglev.is_used = false;
	begin_table(walk, 0, 0);
}

static __always_inline void begin_translation(struct script_walk *walk, __s64 exit)
{
	struct maglev_walk *maglev = &walk->v8.maglev;
	__u64 data = walk->v8.code.data, start;

	start = untagged(v8_member(walk, data, MAGLEV_TRANSLATIONS)) + V8_ITEMS +
		(__u32)small_integer(v8_member(walk, data, MAGLEV_TRANSLATION(exit)));
	maglev->at = start;
	take_operation(walk, &maglev->at);
	if (exit < 0 || maglev->operation < BEGIN_TRANSLATION ||
	    maglev->operation > BEGIN_WITH_FEEDBACK)
		return do_without_translation(walk);
	maglev->wanted = maglev->operands[2] >> 1;
	maglev->count = maglev->borrowed = maglev->lag = 0;
	maglev->basis = maglev->operands[0] ? start - maglev->operands[0] : 0;
	if (maglev->basis)
		take_operation(walk, &maglev->basis);
	begin_stage(walk, SCRIPT_READS_TRANSLATION);
}

/* Leaves the next operation in the walk, from whichever of the two has it. */
static __always_inline void next_operation(struct script_walk *walk)
{
	struct maglev_walk *maglev = &walk->v8.maglev;

	if (!maglev->borrowed) {
		take_operation(walk, &maglev->at);
		if (maglev->operation >= TAKE_FROM_BASIS)
			maglev->borrowed = maglev->operation == TAKE_FROM_BASIS
						   ? maglev->operands[0]
						   : maglev->operation - TRANSLATION_OPERATIONS;
	}
	if (!maglev->borrowed) {
		maglev->lag++;
		return;
	}
	/* The basis must first catch up, an operation at a time. */
	take_operation(walk, &maglev->basis);
	if (maglev->lag) {
		maglev->lag--;
		maglev->operation = TAKE_FROM_BASIS;
	} else {
		maglev->borrowed--;
	}
}

static __always_inline __u64 literal_of_code(struct script_walk *walk, __u32 list, __u32 index)
{
	return v8_member(walk, v8_member(walk, walk->v8.code.data, list), V8_ITEMS + 8 * index);
}

static __always_inline void v8_read_translation(struct script_walk *walk)
{
	struct maglev_walk *maglev = &walk->v8.maglev;
	__u64 count = maglev->count;

	next_operation(walk);
	opaque(count);
	if (count >= DEEPEST_TRANSLATION || walk->steps++ == MOST_OPERATIONS)
		return do_without_translation(walk);
	if (maglev->operation > LAST_SCRIPT_FRAME)
		return;
	/* The lowest bit of each is its sign. */
	maglev->frames[count].offset = maglev->operands[0] >> 1;
	maglev->frames[count].shared =
		literal_of_code(walk, walk->runtime.v8.data.literals, maglev->operands[1] >> 1);
	maglev->frames[count].bytecode =
		maglev->operation <= LAST_INTERPRETED_FRAME && !(maglev->operands[0] & 1)
			? literal_of_code(walk, MAGLEV_BYTECODES, maglev->operands[2] >> 1)
			: 0;
	if (untagged(maglev->frames[0].shared) != untagged(walk->v8.code.shared))
		do_without_translation(walk);
	else if (++maglev->count >= maglev->wanted)
		walk->stage = SCRIPT_LISTS_SITE;
}

/* Takes two turns for each function: one to find its position, and one to list it. */
static __always_inline void v8_list_translation(struct script_walk *walk)
{
	struct maglev_walk *maglev = &walk->v8.maglev;
	__u32 index = (maglev->count - 1) % DEEPEST_TRANSLATION;

	if (!maglev->count)
		return finish_site(walk);
	maglev->has_position = !maglev->has_position;
	if (maglev->has_position)
		return begin_bytecode_table(walk, maglev->frames[index].bytecode,
					    maglev->frames[index].offset);
	maglev->count--;
	list_function(walk, maglev->frames[index].shared, walk->v8.table.position);
}

/* The table of safepoints follows the code. Its header says how wide the members of an entry are.
 */
static __always_inline void begin_safepoint_search(struct script_walk *walk, __u32 offset)
{
	enum {
		SLOTS,
		COUNT,
		WIDTHS,
		TAGGED,
		HALVES
	};
	struct v8_walk *v8 = &walk->v8;
	struct maglev_walk *maglev = &v8->maglev;
	__u64 table = v8->code.start + v8->code.size - 1;
	__u32 widths = script_half(walk, table + 4 * WIDTHS);

	maglev->is_used = true;
	maglev->has_position = maglev->has_looped = false;
	maglev->offset = offset;
	maglev->is_call = v8->pc_kind != PC_OF_INTERRUPT;
	maglev->first_exit = small_integer(v8_member(walk, v8->code.data, MAGLEV_FIRST_EXIT));
	maglev->pc_width = widths >> 4 & 7;
	maglev->exit_width = widths >> 7 & 7;
	maglev->entry_width = 2 * maglev->pc_width + maglev->exit_width + 1 + (widths >> 1 & 7);
	maglev->at = table + 4 * HALVES;
	maglev->count = widths & 1 ? script_half(walk, table + 4 * COUNT) : 0;
	maglev->next_call = maglev->first_exit;
	maglev->next_exit = -1;
	walk->stage = SCRIPT_SEEKS_SAFEPOINT;
}

static __always_inline __u32 low_bytes(__u64 word, __u8 count)
{
	return word & ((1ULL << 8 * count % 64) - 1);
}

/* One halving of the search for the first call that returns beyond the offset. */
static __always_inline void v8_seek_safepoint(struct script_walk *walk)
{
	struct maglev_walk *maglev = &walk->v8.maglev;
	__u32 half = maglev->count / 2;
	__u64 middle = maglev->at + (__u64)half * maglev->entry_width, entry;

	if (!maglev->count) {
		walk->stage = SCRIPT_SCANS_CODE;
		if (maglev->next_call > maglev->offset + FURTHEST_CHECK) {
			maglev->next_call = maglev->offset + FURTHEST_CHECK;
			maglev->next_exit = -1;
		}
		return;
	}
	entry = script_word(walk, middle);
	if (low_bytes(entry, maglev->pc_width) <= maglev->offset) {
		maglev->at = middle + maglev->entry_width;
		maglev->count -= half + 1;
		return;
	}
	maglev->next_call = low_bytes(entry, maglev->pc_width);
	maglev->next_exit =
		(__s32)(low_bytes(entry >> 8 * maglev->pc_width % 64, maglev->exit_width) - 1);
	maglev->count = half;
}

/* Whether the scan ends at byte @index of the code at hand: in a check, or at the end of a loop. */
SCRIPT_SUBPROGRAM bool ends_scan(struct script_walk *walk, __u32 index)
{
	struct maglev_walk *maglev;
	__u64 exit;

	if (!walk || walk->v8.maglev.offset + index >= walk->v8.maglev.next_call)
		return false;
	maglev = &walk->v8.maglev;
	maglev->loop = loop_back_to(&maglev->code, index);
	exit = (__u64)maglev->offset + jump_ahead_to(&maglev->code, index) - maglev->first_exit;
	if (exit % V8_EXIT_SIZE || exit >= walk->v8.code.size - maglev->first_exit)
		return maglev->loop && !maglev->has_looped;
	maglev->next_exit = (__s32)(exit / V8_EXIT_SIZE);
	return true;
}

/* Between calls, the next check or call says best where the thread is. */
static __always_inline void v8_seek_check(struct script_walk *walk)
{
	struct maglev_walk *maglev = &walk->v8.maglev;
	const __u32 step = sizeof(maglev->code.before);
	bool goes_on = !maglev->is_call && maglev->offset < maglev->next_call &&
		       script_read(walk, &maglev->code, sizeof(maglev->code),
				   walk->v8.code.start + maglev->offset);

	maglev->loop = 0;
	for (__u32 i = 0; goes_on && i < step; i++)
		goes_on = !ends_scan(walk, i);
	if (goes_on) {
		maglev->offset += step;
	} else if (maglev->loop && !maglev->has_looped) {
		begin_safepoint_search(walk, maglev->offset + maglev->loop);
		maglev->has_looped = true;
	} else {
		begin_translation(walk, maglev->next_exit);
	}
}
