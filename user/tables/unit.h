/* The lines and inlined functions of one compilation unit, as flat tables. */
#pragma once

#include "tables/flat.h"
#include "tables/names.h"

/* These two are sorted, and each holds until the next. */
struct line_row {
	u64 address;
	u32 file, line; /* both 0 where the code has no line */
};

struct scope_row {
	u64 address;
	u32 scope; /* the innermost; 0 for none */
	u32 reserved;
};

/* A function, or one inlined copy of one. Number 0 is a placeholder. */
struct scope {
	u32 name, linkage_name;
	u32 inlined_into;	  /* a scope with a lower number; 0 for a real function */
	u32 call_file, call_line; /* where in that one */
};

/* The arrays, in their order in the flat tables. */
struct unit {
	FLAT_ARRAY(struct line_row) lines;
	FLAT_ARRAY(struct scope_row) scope_rows;
	FLAT_ARRAY(struct scope) scopes;
	flat_strings strings;
	flat_strings fault;	  /* why some of it is missing, if so */
	flat_strings split_fault; /* what is wrong with its .dwo or .dwp file: "is damaged" */
};

/* The split_fault of a file that has the unit's ID, and so is not the wrong one. */
#define UNDECODABLE_SPLIT_UNIT "has entries that cannot be decoded"

/* The unit points into @flat. Damage gives an empty one. */
void unit_init(struct unit *unit, struct cursor flat);

/* The scope of the real function in which @row lies; 0 for none. */
u32 unit_function_of(const struct unit *unit, const struct scope_row *row);

/* The names of the real function at @address; empty ones if the unit has none. */
struct named_frame unit_function_at(const struct unit *unit, u64 address);

/* Adds the frames at @address. @frame has the names of the real function. */
void unit_name(const struct unit *unit, u64 address, struct named_frame frame, struct names *names);
