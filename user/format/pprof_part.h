/* What of a profile is to be written as pprof. */
#pragma once

#include "model/frame_choice.h"

/* One metric alone, under the names that a server knows it by, and without sample labels. */
struct pprof_column {
	u32 metric; /* of all the samples */
	u64 start_ns;
	const char *type, *unit;
	u64 scale;		  /* from the metric's unit to this one */
	enum frame_choice frames; /* a server cannot choose later, as we can in a saved file */
};

/* Which of a profile goes into a file. */
struct pprof_part {
	const u32 *samples; /* indexes */
	size_t sample_count;
	bool lost;
	bool no_user_stacks, no_kernel_stacks;
	const struct pprof_column *column; /* NULL for the layout of a saved file */
};
