/* profile daemon [OPTION...] */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/option_groups.h"
#include "cli/signals.h"
#include "cli/values.h"
#include "daemon/daemon.h"

#define DAEMON_FREQUENCY     19
#define DEFAULT_INTERVAL_NS  (60 * NS_PER_S)
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)

enum long_key {
	KEY_INTERVAL = 0x100,
	KEY_DIR,
	KEY_KEEP,
	KEY_MAX_SIZE,
	KEY_LISTEN,
	KEY_STATS,
};

struct daemon_run {
	struct group_input groups;
	struct live_settings live;
	struct daemon_settings settings;
	const char *stats_path;
	struct atomic_file stats_file;
	struct recorder *recorder;
	struct daemon *daemon;
	int signal_fd;
};

static const char description[] =
	"Profiles all the time, at 19 Hz unless -F says otherwise, and delivers one profile for "
	"each interval. It stays in the foreground. SIGTERM and SIGINT end it, with nothing lost."
	"\v"
	"Examples:\n"
	"  profile daemon --dir /var/lib/profile --keep 7d\n"
	"  profile report /var/lib/profile --since 10m";

static const struct argp_option options[] = {
	{ "duration", 'd', "TIME", 0, "Stop after this long", SECTION_SAMPLING },
	{ .doc = "Destinations:", .group = SECTION_OUTPUT },
	{ "interval", KEY_INTERVAL, "TIME", 0, "How long each profile is (default 60 s)" },
	{ "dir", KEY_DIR, "DIR", 0, "Write each profile here, as a .pb.gz file" },
	{ "keep", KEY_KEEP, "TIME", 0, "Remove our files in DIR once they are this old, like 7d" },
	{ "max-size", KEY_MAX_SIZE, "SIZE", 0,
	  "Remove our oldest files in DIR to stay within this, like 1G" },
	{ "listen", KEY_LISTEN, "ADDRESS:PORT", 0,
	  "Serve /metrics and /debug/pprof/profile; a bare port means loopback" },
	{ "stats", KEY_STATS, "FILE", 0, "At the end, write the run's own figures as JSON" },
	{ 0 },
};

static struct error *check(const struct daemon_settings *settings)
{
	const struct archive_settings *archive = &settings->archive;

	if (settings->interval_ns < SHORTEST_INTERVAL_NS)
		return error_usage("--interval is too short; give 100ms or more");
	if (settings->push.url && settings->interval_ns > MAX_PROFILE_AGE_S / 2 * NS_PER_S)
		return error_usage("Pyroscope refuses a profile that began an hour ago; give an "
				   "--interval of 30m or less");
	if (!archive->folder && (archive->keep_ns || archive->max_size))
		return error_usage("%s is about the files in a folder; add --dir DIR",
				   archive->keep_ns ? "--keep" : "--max-size");
	if (!archive->folder && !settings->push.url && !settings->listen.any.sa_family)
		return error_usage("the profiles would go nowhere; add --dir DIR, --push URL or "
				   "--listen PORT");
	return NULL;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct daemon_run *run = container_of(group_input(state), struct daemon_run, groups);
	struct daemon_settings *settings = &run->settings;
	struct error *error;

	switch (key) {
	case ARGP_KEY_INIT:
		arguments_share_with_children(state);
		return 0;
	case 'd':
		error = parse_time("--duration", arg, &settings->duration_ns);
		break;
	case KEY_INTERVAL:
		error = parse_time("--interval", arg, &settings->interval_ns);
		break;
	case KEY_DIR:
		error = set_text_once("--dir", arg, &settings->archive.folder);
		break;
	case KEY_KEEP:
		error = parse_time("--keep", arg, &settings->archive.keep_ns);
		break;
	case KEY_MAX_SIZE:
		error = parse_size("--max-size", arg, &settings->archive.max_size);
		break;
	case KEY_LISTEN:
		error = listen_address_parse(arg, &settings->listen);
		break;
	case KEY_STATS:
		error = set_text_once("--stats", arg, &run->stats_path);
		break;
	case ARGP_KEY_ARG:
		error = error_usage("daemon takes only options, and '%s' is none; "
				    "choose processes with -p, --comm or --cgroup",
				    arg);
		break;
	case ARGP_KEY_END:
		error = check(settings);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return arguments_result(state, error);
}

static void daemon_run_deinit(struct daemon_run *run)
{
	error_free(daemon_close(run->daemon));
	recorder_destroy(run->recorder);
	atomic_file_deinit(&run->stats_file);
	push_settings_deinit(&run->settings.push);
	live_settings_deinit(&run->live);
	close_fd(&run->signal_fd);
}

static struct error *write_stats(struct daemon_run *run)
{
	const struct run_stats *stats = recorder_stats(run->recorder);

	run_stats_log(stats);
	if (!run->stats_path)
		return NULL;
	run_stats_write_json(stats, run->stats_file.stream);
	return atomic_file_commit(&run->stats_file);
}

struct error *daemon_command(int argc, char **argv, int *status)
{
	static const struct argp_child groups[] = {
		{ &target_group }, { &sampling_group },	    { &stack_part_group }, { &push_group },
		{ &symbol_group }, { &cache_folder_group }, { &general_group },	   { 0 },
	};
	static const struct argp argp = { options, parse, NULL, description, groups };
	CLEANUP(daemon_run_deinit)
	struct daemon_run run = {
		.groups = live_group_input("profile daemon", &run.live),
		.live.sampling.frequency = DAEMON_FREQUENCY,
		.settings.interval_ns = DEFAULT_INTERVAL_NS,
		.signal_fd = -1,
	};
	struct error *error;

	*status = STATUS_DONE;
	run.groups.push = &run.settings.push;
	TRY(arguments_parse(&run.groups.arguments, &argp, argc, argv));
	ignore_write_signals();
	TRY(signals_open(&run.signal_fd));
	if (run.stats_path)
		TRY(atomic_file_open(&run.stats_file, run.stats_path));
	TRY(daemon_create(&run.daemon, &run.settings));
	TRY(recorder_create(&run.recorder,
			    (struct recorder_settings){ &run.live.target, &run.live.sampling,
							&run.live.symbols, .goes_on = true }));

	daemon_run(run.daemon, run.recorder, run.signal_fd, signals_ask_to_stop);
	error = daemon_close(run.daemon);
	run.daemon = NULL;
	return error ?: write_stats(&run);
}
