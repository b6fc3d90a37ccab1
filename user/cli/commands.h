/* The commands. Each may set @status, which counts only if it returns no error. */
#pragma once

#include "base/error.h"

typedef struct error *command_function(int argc, char **argv, int *status);

command_function report_command, diff_command, top_command, daemon_command, doctor_command,
	cache_command;

struct subcommand {
	const char *name; /* NULL ends a list */
	command_function *run;
};

/* What runs if none of @others is named. Their names are for whoever has misspelt one. */
struct error *record_command(int argc, char **argv, int *status, const struct subcommand *others);
