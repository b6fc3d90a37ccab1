/* What top and daemon have in common: a recording in intervals, without a COMMAND. */
#pragma once

#include "cli/option_groups.h"
#include "cli/stats_file.h"

struct live_run {
	struct group_input groups;
	struct live_settings settings;
	u64 duration_ns; /* 0 for no limit */
	const char *stats_path;
	struct atomic_file stats_file;
	struct recorder *recorder;
	int signal_fd;
};

/* -d and --stats, for a parser whose input is a live_run's. It refuses words that are no option. */
extern const struct argp live_group;

struct error *parse_interval(const char *text, u64 *ns);

void live_run_init(struct live_run *run, const char *command);
void live_run_deinit(struct live_run *run);

/* Reads the command line and takes over the signals. Call it before any thread starts. */
struct error *live_run_parse(struct live_run *run, const struct argp *argp, int argc, char **argv);
/* Opens the file of --stats and creates the recorder. */
struct error *live_run_open(struct live_run *run);

static inline struct live_run *live_run_of(const struct argp_state *state)
{
	return container_of(group_input(state), struct live_run, groups);
}
