/* The options that commands share, as children for their argp parsers. */
#pragma once

#include "base/log.h"
#include "capture/settings.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "parse/folder.h"
#include "symbol/settings.h"

#define DAEMON_FREQUENCY 19

/* The sections of --help. A command may add options of its own to any. */
enum help_section {
	SECTION_TARGET = 1,
	SECTION_SAMPLING,
	SECTION_OUTPUT,
	SECTION_SYMBOLS,
	SECTION_GENERAL,
};

/* A command points this at the settings of the groups that it has. Each sets its defaults. */
struct group_input {
	struct arguments arguments;
	struct target_settings *target;
	struct sampling_settings *sampling;
	struct output_options *output;
	struct symbol_settings *symbols;
	struct view_options *view;
	struct push_settings *push;
	struct time_range *range;
	/* Private: */
	const struct format *format;
	enum log_level log_level;
};

/* What a command that records without end or COMMAND has of those. */
struct live_settings {
	struct target_settings target;
	struct sampling_settings sampling;
	struct symbol_settings symbols;
};

static inline struct group_input live_group_input(const char *command, struct live_settings *live)
{
	return (struct group_input){
		{ command }, &live->target, &live->sampling, NULL, &live->symbols
	};
}

static inline void live_settings_deinit(struct live_settings *live)
{
	vec_deinit(&live->target.pids);
	vec_deinit(&live->target.tids);
	vec_deinit(&live->target.cpus);
	vec_deinit(&live->sampling.triggers);
	vec_deinit(&live->symbols.debug_dirs);
}

/* --since and --until */
extern const struct argp range_group;
/* The part of target_group that also suits saved profiles. A command with that has this too. */
extern const struct argp selector_group;
/* For a command with sampling_group whose profiles are kept. */
extern const struct argp timeline_group;
/* -U and -K, for a command that records and has no output_group. */
extern const struct argp stack_part_group;
extern const struct argp target_group, sampling_group, output_group, symbol_group;
/* --focus, --ignore, --no-inline and --no-demangle. A command with output_group has this too. */
extern const struct argp view_group;
extern const struct argp frames_group;
/* --cache-dir alone. A command that has symbol_group has this too. */
extern const struct argp cache_folder_group;
extern const struct argp push_group;
/* Sets the log level. --help and --version print, and exit. */
extern const struct argp general_group;

static inline struct group_input *group_input(const struct argp_state *state)
{
	return container_of(state->input, struct group_input, arguments);
}

/* "FROM..TO", of which one may be missing. */
struct error *parse_range(const char *option, const char *text, struct time_range *range);
/* The value of --by. */
#define OTHER_ROOTS "pid, tid, process, cgroup, container, unit or pod"
struct error *parse_root(const char *text, enum view_root *root);
/* Fails if one of the first @count outputs is the file at @path. */
struct error *check_distinct_output(const struct output_options *output, size_t count,
				    const char *path);
/* Whether two paths lead to one file, other than /dev/null. */
bool outputs_collide(const char *path, const char *other);
