/* Collects the rules of spans of code, in any order, and makes one unwind table of them. */
#pragma once

#include "unwind_row.h"
#include "worker/elf_file.h"

static inline bool same_rule(struct unwind_rule a, struct unwind_rule b)
{
	return !memcmp(&a, &b, sizeof(a));
}

struct span {
	u64 offset, end; /* in the file */
	u32 first_row, rows;
};

/* Set @set and zero the rest to start. */
struct row_builder {
	const struct elf_set *set;
	VEC(struct span) spans;
	VEC(struct unwind_row) rows;
	u64 bias; /* of the latest span: its address less its offset */
};

void row_builder_deinit(struct row_builder *builder);

/* Starts a span at link-time addresses. False if that is not code in the file. */
bool row_builder_begin(struct row_builder *builder, u64 start, u64 end);
/* The rule from @address on. Addresses must not fall. */
void row_builder_add(struct row_builder *builder, u64 address, struct unwind_rule rule);
/* A span with one rule. */
void row_builder_add_span(struct row_builder *builder, u64 start, u64 end, struct unwind_rule rule);

/* Whether any span has @address. Slow: for the few special cases. */
bool row_builder_covers(const struct row_builder *builder, u64 address);

/* Writes the array of struct unwind_row. Of overlapping spans, the one that starts first wins. */
void row_builder_put(struct row_builder *builder, byte_vec *flat);
