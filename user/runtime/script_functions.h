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
	char *class;	   /* or NULL */
	byte_vec lines;	   /* of a site, which has no name: its struct script_frame */
	union {
		u32 first_line, kind; /* as in struct name_piece_record */
	};
	u8 lines_form; /* 0 if they could not be read */
	bool are_lines_cut, is_site;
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
/* Drops those that were there at the last call, unless they have been sent again. */
void script_functions_age(struct script_functions *functions);

/* NULL unless it is whole. Valid until the next change. */
const struct script_function *script_functions_find(const struct script_functions *functions,
						    u64 id);
/* The frames that one of compiled code stands for, innermost first. None if it is no such frame. */
struct cursor script_functions_find_site(const struct script_functions *functions,
					 struct script_frame frame);
