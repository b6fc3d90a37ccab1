/* Collects the rules of spans of code, in any order, and makes one unwind table of them. */
#pragma once

#include "unwind_row.h"
#include "worker/elf_file.h"
#include "worker/outlet.h"

static inline bool same_rule(struct unwind_rule a, struct unwind_rule b)
{
	return !memcmp(&a, &b, sizeof(a));
}

struct span {
	u32 offset, end; /* in the file */
	u32 first_row, rows;
	bool is_doubted; /* its rows may be wrong in places */
};

/* One rule, which overrides those of spans and of lower layers. */
struct patch {
	u64 offset, end;
	struct unwind_rule rule;
};

enum layer {
	LAYER_DERIVED,
	LAYER_CORRECTED,
	LAYERS,
};

typedef VEC(struct patch) patch_vec;

/* Set @set and zero the rest to start. */
struct row_builder {
	struct elf_set *set;
	VEC(struct span) spans;
	VEC(struct unwind_row) rows;
	patch_vec patches[LAYERS];
	struct unwind_rule elsewhere; /* for the code that no span has */
	bool is_sorted;
	u64 bias; /* of the latest span: its address less its offset */
};

void row_builder_deinit(struct row_builder *builder);

/* Starts a span at link-time addresses. False if that is not code in the file. */
bool row_builder_begin(struct row_builder *builder, u64 start, u64 end);
/* The rule from @address on. Addresses must not fall. */
void row_builder_add(struct row_builder *builder, u64 address, struct unwind_rule rule);
/* A span with one rule. */
void row_builder_add_span(struct row_builder *builder, u64 start, u64 end, struct unwind_rule rule);

void row_builder_patch(struct row_builder *builder, enum layer layer, u64 start, u64 end,
		       struct unwind_rule rule);
/* Makes @address a return address that ends a stack, and that no call has left. */
void row_builder_plant(struct row_builder *builder, u64 address);

/* The spans, by where they start. */
void row_builder_sort(struct row_builder *builder);
/* Whether any span has @address. Slow: for the few special cases. */
bool row_builder_covers(const struct row_builder *builder, u64 address);

/* Writes the array of struct unwind_row. Of overlapping spans, the one that starts first wins. */
void row_builder_put(struct row_builder *builder, struct outlet *outlet);
