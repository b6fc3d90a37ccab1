/* The commands. Each may set @status, which counts only if it returns no error. */
#pragma once

#include "base/error.h"

struct error *report_command(int argc, char **argv, int *status);
struct error *diff_command(int argc, char **argv, int *status);
struct error *top_command(int argc, char **argv, int *status);
struct error *daemon_command(int argc, char **argv, int *status);
struct error *doctor_command(int argc, char **argv, int *status);
struct error *cache_command(int argc, char **argv, int *status);

struct subcommand {
	const char *name; /* NULL ends a list */
	struct error *(*run)(int argc, char **argv, int *status);
};

/* What runs if none of @others is named. Their names are for whoever has misspelt one. */
struct error *record_command(int argc, char **argv, int *status, const struct subcommand *others);
