/* Builds the flat tables of a struct unit. */
#pragma once

#include "tables/unit.h"
#include "worker/string_pool.h"

struct scope_range {
	u64 start, end;
	u32 scope;
};

struct unit_builder {
	VEC(struct line_row) lines;
	VEC(struct scope) scopes;
	VEC(struct scope_range) ranges;
	VEC(struct scope_row) scope_rows;
	struct string_pool strings;
	const char *fault, *split_fault; /* or NULL */
};

void unit_builder_init(struct unit_builder *builder);
void unit_builder_deinit(struct unit_builder *builder);

/* In the order of their addresses. Of several at one address, the last counts. */
void unit_builder_add_line(struct unit_builder *builder, struct line_row row);

/* Turns the ranges into rows. Where several functions claim the same code, one gets all of it. */
void unit_builder_settle_scopes(struct unit_builder *builder);

/* Writes @id, then the unit as one array of bytes. */
void unit_builder_put(struct unit_builder *builder, u64 id, byte_vec *flat);
