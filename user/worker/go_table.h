/* .gopclntab, which Go's runtime needs and so no one strips. Go 1.18 and later. */
#pragma once

#include "worker/elf_file.h"

struct go_table {
	u64 function_count;
	u64 text_start;
	bool has_start_line; /* in each function's entry and each inlined call, since Go 1.20 */
	struct cursor names, unit_files, file_names, values, functions;
	struct cursor function_data; /* lies outside the table; empty if it was not found */
};

enum go_function_flag {
	GO_TOP_FRAME = 1 << 0, /* nothing calls it */
	GO_WRITES_SP = 1 << 1, /* it may switch stacks */
};

struct go_function {
	u64 start, end;
	const char *name;
	u32 frame_sizes, files, lines, inlined_calls; /* for go_values_of() */
	u32 first_file;				      /* of its compilation unit */
	u32 inline_tree;			      /* in the function data */
	u8 flags;
};

struct go_inlined_call {
	const char *name;
	u64 site; /* an instruction that has the file, the line and the inlined call of the caller
		   */
};

/* A value for each stretch of a function's code. */
struct go_values {
	struct cursor bytes;
	u64 start, end;
	s32 value;
	bool begun;
};

/* Fails too if it is not certain where the code starts. */
bool go_table_find(struct go_table *table, const struct elf_set *set);
/* Leaves text_start 0 if the table does not have it. */
bool go_table_parse(struct go_table *table, struct cursor bytes);

bool go_table_function(const struct go_table *table, u64 index, struct go_function *function);
/* Whether a stack ends with it. */
bool go_is_root(const struct go_function *function);
/* For a value of function->files. */
const char *go_table_file(const struct go_table *table, const struct go_function *function,
			  s32 number);
/* For a value of function->inlined_calls. A caller has a lower number, and the function -1. */
bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
			   u32 number, struct go_inlined_call *call);

struct go_values go_values_of(const struct go_table *table, const struct go_function *function,
			      u32 which);
bool go_values_next(struct go_values *values);
