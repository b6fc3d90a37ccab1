/* The command line of a recording: profile [OPTION...] [SECONDS] [-- COMMAND [ARG...]] */
#pragma once

#include "capture/settings.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "symbol/settings.h"

struct record_options {
	struct target_settings target;
	struct sampling_settings sampling;
	u64 duration_ns;     /* 0 for no limit */
	const char *seconds; /* if it was given without -d */
	struct output_options output;
	struct symbol_settings symbols;
	const char *stats_path, *events_path;
};

/*
 * Also sets the log level. --help and --version print, and exit. Strings point into @argv, which
 * ends in NULL. A failure leaves nothing to free, and _deinit is still safe.
 */
struct error *record_options_parse(struct record_options *options, int argc, char **argv,
				   const struct subcommand *others);
void record_options_deinit(struct record_options *options);
