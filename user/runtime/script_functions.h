/* The functions of scripts, put together from the pieces that their walks have sent. */
#pragma once

#include <iconv.h>

#include "base/cursor.h"
#include "base/table.h"
#include "base/vec.h"
#include "script/frame.h"

struct script_function {
	u64 id;
	char *name, *file; /* in UTF-8. It is whole once it has a name */
	byte_vec lines;
	u32 first_line;
	u8 lines_form; /* 0 if they could not be read */
	bool are_lines_cut;
};

struct script_functions {
	struct table recent, aged; /* of struct script_function */
	size_t recent_bytes;
	iconv_t to_utf8; /* or NULL */
};

void script_functions_init(struct script_functions *functions);
void script_functions_deinit(struct script_functions *functions);

/* The header's @size bytes follow in @bytes. Neither need make sense. */
void script_functions_add(struct script_functions *functions, const struct name_piece_record *piece,
			  const u8 *bytes);
/* Of headers, each followed by its bytes. */
void script_functions_add_all(struct script_functions *functions, struct cursor pieces);
/* Drops those that were there at the last call, unless they have been sent again. */
void script_functions_age(struct script_functions *functions);

/* NULL unless it is whole. Valid until the next change. */
const struct script_function *script_functions_find(const struct script_functions *functions,
						    u64 id);
/* 0 if unknown. */
u32 script_function_line(const struct script_function *function, u32 position);
