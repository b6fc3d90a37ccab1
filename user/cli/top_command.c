/* profile top [OPTION...] */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/option_groups.h"
#include "cli/signals.h"
#include "cli/values.h"
#include "top/top.h"

#define DEFAULT_ROWS	     20
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)

enum long_key {
	KEY_INTERVAL = 0x100,
	KEY_TOP,
	KEY_BY,
	KEY_FOCUS,
	KEY_IGNORE,
	KEY_NO_INLINE,
	KEY_NO_DEMANGLE,
	KEY_STATS,
};

struct top_run {
	struct group_input groups;
	struct live_settings live;
	struct top_settings settings;
	const char *stats_path;
	struct atomic_file stats_file;
	struct recorder *recorder;
	struct top *top;
	int signal_fd;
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
	{ "duration", 'd', "TIME", 0, "Stop after this long", SECTION_SAMPLING },
	{ .doc = "Output:", .group = SECTION_OUTPUT },
	{ "interval", KEY_INTERVAL, "TIME", 0, "Refresh this often (default 1 s)" },
	{ "top", KEY_TOP, "N", 0, "Rows in each printed table (default 20)" },
	{ "by", KEY_BY, "ROOT", 0,
	  "Begin with the table of processes, grouped by comm, pid, tid or cgroup" },
	{ "focus", KEY_FOCUS, "REGEX", 0, "Keep only the stacks with a matching frame" },
	{ "ignore", KEY_IGNORE, "REGEX", 0, "Drop the stacks with a matching frame" },
	{ "no-inline", KEY_NO_INLINE, NULL, 0, "Leave out inlined frames" },
	{ "no-demangle", KEY_NO_DEMANGLE, NULL, 0,
	  "Show C++ and Rust names as the linker has them" },
	{ "stats", KEY_STATS, "FILE", 0, "At the end, write the run's own figures as JSON" },
	{ 0 },
};

static struct error *parse_interval(const char *text, u64 *ns)
{
	TRY(parse_time("--interval", text, ns));
	if (*ns < SHORTEST_INTERVAL_NS)
		return error_usage("--interval is too short; give 100ms or more");
	return NULL;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct top_run *run = container_of(group_input(state), struct top_run, groups);
	struct top_settings *settings = &run->settings;
	struct error *error = NULL;

	switch (key) {
	case ARGP_KEY_INIT:
		arguments_share_with_children(state);
		break;
	case 'd':
		error = parse_time("--duration", arg, &settings->duration_ns);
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
	case KEY_FOCUS:
		error = parse_pattern("--focus", arg, &settings->view.focus);
		break;
	case KEY_IGNORE:
		error = parse_pattern("--ignore", arg, &settings->view.ignore);
		break;
	case KEY_NO_INLINE:
		settings->view.no_inline = true;
		break;
	case KEY_NO_DEMANGLE:
		settings->view.no_demangle = true;
		break;
	case KEY_STATS:
		error = set_text_once("--stats", arg, &run->stats_path);
		break;
	case ARGP_KEY_ARG:
		error = error_usage("top takes only options, and '%s' is none; "
				    "choose processes with -p, --comm or --cgroup",
				    arg);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return arguments_result(state, error);
}

static void top_run_deinit(struct top_run *run)
{
	top_destroy(run->top);
	recorder_destroy(run->recorder);
	atomic_file_deinit(&run->stats_file);
	live_settings_deinit(&run->live);
	close_fd(&run->signal_fd);
}

static struct error *write_stats(struct top_run *run)
{
	const struct run_stats *stats = recorder_stats(run->recorder);

	run_stats_log(stats);
	if (!run->stats_path)
		return NULL;
	run_stats_write_json(stats, run->stats_file.stream);
	return atomic_file_commit(&run->stats_file);
}

struct error *top_command(int argc, char **argv, int *status)
{
	static const struct argp_child groups[] = {
		{ &target_group },
		{ &sampling_group },
		{ &stack_part_group },
		{ &symbol_group },
		{ &cache_folder_group },
		{ &general_group },
		{ 0 },
	};
	static const struct argp argp = { options, parse, NULL, description, groups };
	CLEANUP(top_run_deinit)
	struct top_run run = {
		.groups = live_group_input("profile top", &run.live),
		.settings = { .interval_ns = NS_PER_S, .rows = DEFAULT_ROWS },
		.signal_fd = -1,
	};

	*status = STATUS_DONE;
	TRY(arguments_parse(&run.groups.arguments, &argp, argc, argv));
	run.settings.view.no_user_stacks = run.live.sampling.no_user_stacks;
	run.settings.view.no_kernel_stacks = run.live.sampling.no_kernel_stacks;
	ignore_write_signals();
	TRY(signals_open(&run.signal_fd));
	if (run.stats_path)
		TRY(atomic_file_open(&run.stats_file, run.stats_path));
	TRY(top_create(&run.top, &run.settings));
	TRY(recorder_create(&run.recorder,
			    (struct recorder_settings){ &run.live.target, &run.live.sampling,
							&run.live.symbols, .goes_on = true }));
	TRY(top_run(run.top, run.recorder, run.signal_fd, signals_ask_to_stop));
	return write_stats(&run);
}
