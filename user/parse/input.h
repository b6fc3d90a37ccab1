/* The bytes of a file, unpacked. This touches no profile, so any thread may do it. */
#pragma once

#include "base/error.h"
#include "base/io.h"

/* All zeroes is an empty one. It keeps its memory from one file to the next. */
struct input {
	byte_vec bytes; /* if they are text, in UTF-8 */
	bool is_pprof;
	byte_vec spare;
};

void input_deinit(struct input *input);

/* Gives back the memory that only a next file would use. */
static inline void input_shrink(struct input *input)
{
	vec_deinit(&input->spare);
}

/* Replaces the bytes. @fd is as open() has just returned it. Errors tell @name. */
struct error *input_read(struct input *input, int fd, const char *name);
/* The last step of that, for bytes that come from elsewhere. */
struct error *input_decode(struct input *input, const char *name);
