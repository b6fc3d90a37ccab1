/* What to sample, and how. The strings belong to whoever fills this in, and outlive the run. */
#pragma once

#include "base/vec.h"

#define DEFAULT_FREQUENCY     99
#define DEFAULT_MAX_DEPTH     512
#define HIGHEST_MAX_DEPTH     2048
#define DEFAULT_STACK_STORAGE 8192
#define HIGHEST_STACK_STORAGE (1 << 22)

/* A task must pass every filter that is set; -p and -L together are one filter. */
struct target_settings {
	u32_vec pids, tids;
	bool children;
	const char *comm; /* a glob */
	const char *cgroup;
	u32_vec cpus;
	char **command;	  /* ends in NULL */
	const char *user; /* to run the command as */
	bool include_idle;
};

struct sampling_settings {
	u32 frequency;
	u32 max_depth;
	u32 stack_storage;
	bool no_user_stacks, no_kernel_stacks;
	bool frame_pointers_only;
};
