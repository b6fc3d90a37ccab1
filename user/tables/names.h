/* The answer to "what is at these addresses?". It owns its text. All zeroes is an empty one. */
#pragma once

#include "base/arena.h"
#include "base/stand_in.h"
#include "base/vec.h"
#include "tables/segment.h"

/* A NULL string is an empty one. */
struct named_frame {
	const char *name;
	const char *linkage_name; /* empty if @name is only a stand-in, like "libfoo.so+0x1a30" */
	const char *file;
	const char *component; /* of the kernel */
	u32 line;
	bool inlined; /* into the frame before it */
};

/* Each address adds a real function, then what is inlined into it, outermost first. */
struct names {
	VEC(struct named_frame) frames;
	const char *build_id; /* of the file, in hex; or NULL */
	struct segment code;  /* the file's first; or zeroes */
	struct arena text;
};

void names_deinit(struct names *names);

/* Copies the strings. */
void names_add(struct names *names, struct named_frame frame);
void names_add_unknown(struct names *names);

/* Of two names for one function, whether @name is the one that people know: free, not cfree. */
bool is_better_alias(const char *name, const char *other);
