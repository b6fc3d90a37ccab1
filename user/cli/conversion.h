/* What report and diff have in common: saved profiles go in, and outputs come out. */
#pragma once

#include "cli/option_groups.h"
#include "parse/load.h"

struct conversion {
	struct group_input groups;
	struct output_options output;
	struct target_settings target;
	char *cgroup; /* its path within the hierarchy */
	struct load_options load;
	VEC(const char *) paths;
	struct outputs outputs;
};

struct conversion_help {
	const char *command, *operands, *description;
	const struct argp *own_group; /* the options of this command alone, or NULL */
};

/* Call _deinit even after a failure. */
struct error *conversion_parse(struct conversion *conversion, struct conversion_help help, int argc,
			       char **argv);
void conversion_deinit(struct conversion *conversion);

/* Opens the outputs, and refuses one that would destroy an input. */
struct error *conversion_open(struct conversion *conversion, bool compares);
