/*
 * argp under our error convention. It prints nothing and never exits: wrong usage comes back as a
 * struct error, whether one of our parsers found it or getopt did.
 */
#pragma once

#include <argp.h>

#include "base/error.h"

/* The input of a command's parser and of all its children. Embed it to carry more. */
struct arguments {
	const char *command; /* as the user types it: "profile", "profile report" */
	struct error *error;
};

struct error *arguments_parse(struct arguments *arguments, const struct argp *argp, int argc,
			      char **argv);

/* Call it on ARGP_KEY_INIT in the command's parser. */
void arguments_share_with_children(struct argp_state *state);
/* What a parser returns once it has handled its key. @error may be NULL. */
error_t arguments_result(struct argp_state *state, struct error *error);
