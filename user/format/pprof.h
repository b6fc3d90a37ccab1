/* pprof, our saved format. */
#pragma once

#include "model/profile.h"

/* Which of a profile goes into a file. */
struct pprof_part {
	const u32 *samples; /* indexes */
	size_t sample_count;
	bool lost;
	bool no_user_stacks, no_kernel_stacks;
};

/* Appends the uncompressed message, with only the locations and strings that @part needs. */
void pprof_encode(const struct profile *profile, const struct pprof_part *part, byte_vec *out);
/* Appends the whole profile, gzipped, as a saved file has it. */
void pprof_pack(const struct profile *profile, byte_vec *out);
