/* profile top [OPTION...] */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/live_run.h"
#include "cli/signals.h"
#include "cli/values.h"
#include "top/top.h"

#define DEFAULT_ROWS 20

enum long_key {
	KEY_INTERVAL = 0x100,
	KEY_TOP,
	KEY_BY,
};

struct top_run {
	struct live_run live;
	struct top_settings settings;
	struct top *top;
};

static const char description[] =
	"Shows where the time is going now, as a table that refreshes while older samples fade. "
	"Press ? for the keys. Without a terminal, it prints the table after each interval."
	"\v"
	"Examples:\n"
	"  profile top                       the whole machine\n"
	"  profile top -p 42 --off-cpu       where one process waits\n"
	"  profile top --by pid -d 60 > log  a minute of tables of processes";

static const struct argp_option options[] = {
	{ .doc = "Output:", .group = SECTION_OUTPUT },
	{ "interval", KEY_INTERVAL, "TIME", 0, "Refresh this often (default 1 s)" },
	{ "top", KEY_TOP, "N", 0, "Rows in each printed table (default 20)" },
	{ "by", KEY_BY, "ROOT", 0,
	  "Begin with the table of processes, grouped by comm, " OTHER_ROOTS },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct top_run *run = container_of(live_run_of(state), struct top_run, live);
	struct top_settings *settings = &run->settings;
	struct error *error = NULL;

	switch (key) {
	case ARGP_KEY_INIT:
		arguments_share_with_children(state);
		break;
	case KEY_INTERVAL:
		error = parse_interval(arg, &settings->interval_ns);
		break;
	case KEY_TOP:
		error = parse_number("--top", arg, 1, INT32_MAX, &settings->rows);
		break;
	case KEY_BY:
		error = parse_root(arg, &settings->view.by);
		settings->starts_with_owners = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return arguments_result(state, error);
}

static void top_run_deinit(struct top_run *run)
{
	top_destroy(run->top);
	live_run_deinit(&run->live);
}

struct error *top_command(int argc, char **argv, int *status)
{
	static const struct argp_child groups[] = {
		{ &live_group },
		{ &target_group },
		{ &selector_group },
		{ &sampling_group },
		{ &stack_part_group },
		{ &view_group },
		{ &frames_group },
		{ &symbol_group },
		{ &cache_folder_group },
		{ &general_group },
		{ 0 },
	};
	static const struct argp argp = { options, parse, NULL, description, groups };
	CLEANUP(top_run_deinit)
	struct top_run run = { .settings = { .interval_ns = NS_PER_S, .rows = DEFAULT_ROWS } };
	struct live_run *live = &run.live;

	*status = STATUS_DONE;
	live_run_init(live, "profile top");
	live->groups.view = &run.settings.view;
	TRY(live_run_parse(live, &argp, argc, argv));
	run.settings.duration_ns = live->duration_ns;
	run.settings.view.no_user_stacks = live->settings.sampling.no_user_stacks;
	run.settings.view.no_kernel_stacks = live->settings.sampling.no_kernel_stacks;
	TRY(top_create(&run.top, &run.settings));
	TRY(live_run_open(live));
	TRY(top_run(run.top, live->recorder, live->signal_fd, signals_ask_to_stop));
	return stats_file_write(&live->stats_file, live->recorder);
}
