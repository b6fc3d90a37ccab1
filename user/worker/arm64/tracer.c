#include "worker/arm64/tracer.h"

#include "base/table.h"
#include "instructions.h"
#include "worker/arm64/frame_rules.h"

#define MOST_INSTRUCTIONS 8192
#define MOST_FAR_BRANCHES 64
/* In bytes. A branch that goes further may lead into a function that has rows of its own. */
#define NEAR_BRANCH 4096

/* How things stand before the instruction at @address. */
struct point {
	u64 address;
	s32 size;      /* from sp to the CFA */
	s32 return_at; /* from the CFA; 0 while the link register has it */
	bool has_record;
};

struct tracer {
	struct row_builder *builder;
	struct table points;
	VEC(struct point) ahead;
	u32 far_branches;
};

enum indexing {
	AFTER = 1,
	BEFORE = 3,
};

static bool moves_pair(u32 code)
{
	return (code & 0x3a0003e0) == 0x280003e0;
}

static s32 offset_of_pair(u32 code)
{
	u32 width = bits_of(code, 30, 2), is_vector = bits_of(code, 26, 1);

	return signed_bits_of(code, 15, 7) * (4 << (is_vector ? width : width / 2));
}

bool frame_growth(u32 code, s32 *growth)
{
	const u32 single_with_writeback = 0x380007e0, add_or_sub = 0x910003ff;
	const u32 add_vector_lengths = 0x0420501f;
	s32 number = (s32)(bits_of(code, 10, 12) << 12 * bits_of(code, 22, 1));
	enum indexing indexing = bits_of(code, 23, 2);

	*growth = 0;
	if (moves_pair(code) && (indexing == AFTER || indexing == BEFORE))
		*growth = -offset_of_pair(code);
	else if ((code & 0x3b2007e0) == single_with_writeback)
		*growth = -signed_bits_of(code, 12, 9);
	else if ((code & 0xbf8003ff) == add_or_sub)
		*growth = lowers_sp(code) ? number : -number;
	else if ((code & 0xffa0f81f) == add_vector_lengths)
		return false;
	/* The other instructions that can write sp: add, sub, and, orr and eor without flags. */
	else if (bits_of(code, 0, 5) == ARM64_SP)
		return (code & 0xbf000000) != 0x91000000 && (code & 0xbfe00000) != 0x8b200000 &&
		       ((code & 0x9f800000) != 0x92000000 || bits_of(code, 29, 2) == 3);
	return true;
}

/* False if sp or the return address is lost. Plain code saves that as the second of a pair. */
static bool follow_frame(struct point *point, u32 code)
{
	s32 growth;

	if (loads_link(code)) {
		point->return_at = 0;
	} else if (moves_pair(code) && !bits_of(code, 26, 1) && bits_of(code, 10, 5) == ARM64_LR) {
		point->return_at = (bits_of(code, 23, 2) == AFTER ? 0 : offset_of_pair(code)) + 8 -
				   point->size;
		point->has_record = bits_of(code, 0, 5) == ARM64_FP;
	}
	if (!frame_growth(code, &growth))
		return false;
	point->size += growth;
	return point->return_at || !(is_direct_call(code) || is_indirect_call(code));
}

/* b, br, ret, brk and udf */
static bool ends_path(u32 code)
{
	return is_jump(code) || is_indirect_jump(code) || is_return(code) || code >> 21 == 0x6a1 ||
	       !(code >> 16);
}

static void note_branch(struct tracer *tracer, struct point from, u32 code)
{
	s32 distance = branch_distance(code);
	struct point to = is_direct_call(code) ? (struct point){ 0 } : from;

	to.address = from.address + distance;
	if (!distance || ((is_direct_call(code) || abs(distance) > NEAR_BRANCH) &&
			  (tracer->far_branches++ >= MOST_FAR_BRANCHES ||
			   row_builder_covers(tracer->builder, to.address))))
		return;
	vec_push(&tracer->ahead, to);
}

static void follow_path(struct tracer *tracer, struct point point)
{
	struct cursor code = elf_set_code(tracer->builder->set, point.address);

	while (tracer->points.len < MOST_INSTRUCTIONS &&
	       !table_find(&tracer->points, &point.address)) {
		u32 instruction = cursor_u32(&code);

		if (code.failed)
			return;
		*(struct point *)table_insert(&tracer->points, &point.address, NULL) = point;
		note_branch(tracer, point, instruction);
		if (ends_path(instruction) || !follow_frame(&point, instruction))
			return;
		point.address += INSTRUCTION_SIZE;
	}
}

static struct unwind_rule rule_at(const struct point *point)
{
	struct unwind_rule rule =
		point->return_at ? rule_with_record(RULE_FROM_SP, point->size, point->return_at,
						    point->has_record ? FP_IN_RECORD : FP_UNCHANGED)
				 : rule_with_link(point->size, ARM64_LR, FP_UNCHANGED);

	return rule.kind == RULE_FULL ? NO_RULE : rule;
}

void trace_functions(struct row_builder *builder, const u64_vec *entries)
{
	struct tracer tracer = { builder, TABLE_OF(struct point, size) };

	vec_for_each(entry, entries)
		vec_push(&tracer.ahead, { *entry });
	while (tracer.ahead.len)
		follow_path(&tracer, tracer.ahead.items[--tracer.ahead.len]);
	table_for_each(struct point, point, &tracer.points)
		row_builder_add_span(builder, point->address, point->address + INSTRUCTION_SIZE,
				     rule_at(point));
	table_deinit(&tracer.points);
	vec_deinit(&tracer.ahead);
}
