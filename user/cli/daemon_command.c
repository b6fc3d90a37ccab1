/* profile daemon [OPTION...] */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/live_run.h"
#include "cli/signals.h"
#include "cli/values.h"
#include "daemon/daemon.h"

#define DEFAULT_INTERVAL_NS (60 * NS_PER_S)

enum long_key {
	KEY_INTERVAL = 0x100,
	KEY_DIR,
	KEY_KEEP,
	KEY_MAX_SIZE,
	KEY_LISTEN,
};

struct daemon_run {
	struct live_run live;
	struct daemon_settings settings;
	struct daemon *daemon;
};

static const char description[] =
	"Profiles all the time, at 19 Hz unless -F says otherwise, and delivers one profile for "
	"each interval. It stays in the foreground. SIGTERM and SIGINT end it, with nothing lost."
	"\v"
	"Examples:\n"
	"  profile daemon --dir /var/lib/profile --keep 7d\n"
	"  profile report /var/lib/profile --since 10m";

static const struct argp_option options[] = {
	{ .doc = "Destinations:", .group = SECTION_OUTPUT },
	{ "interval", KEY_INTERVAL, "TIME", 0, "How long each profile is (default 60 s)" },
	{ "dir", KEY_DIR, "DIR", 0, "Write each profile here, as a .pb.gz file" },
	{ "keep", KEY_KEEP, "TIME", 0, "Remove our files in DIR once they are this old, like 7d" },
	{ "max-size", KEY_MAX_SIZE, "SIZE", 0,
	  "Remove our oldest files in DIR to stay within this, like 1G" },
	{ "listen", KEY_LISTEN, "ADDRESS:PORT", 0,
	  "Serve /metrics and /debug/pprof/profile; a bare port means loopback" },
	{ 0 },
};

static struct error *check(const struct daemon_settings *settings)
{
	const struct archive_settings *archive = &settings->archive;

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
	struct daemon_run *run = container_of(live_run_of(state), struct daemon_run, live);
	struct daemon_settings *settings = &run->settings;
	struct error *error;

	switch (key) {
	case ARGP_KEY_INIT:
		arguments_share_with_children(state);
		return 0;
	case KEY_INTERVAL:
		error = parse_interval(arg, &settings->interval_ns);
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
	live_run_deinit(&run->live);
	push_settings_deinit(&run->settings.push);
}

struct error *daemon_command(int argc, char **argv, int *status)
{
	static const struct argp_child groups[] = {
		{ &live_group },	 { &target_group },   { &selector_group },
		{ &timeline_group },	 { &sampling_group }, { &stack_part_group },
		{ &frames_group },	 { &push_group },     { &symbol_group },
		{ &cache_folder_group }, { &general_group },  { 0 },
	};
	static const struct argp argp = { options, parse, NULL, description, groups };
	CLEANUP(daemon_run_deinit)
	struct daemon_run run = { .settings.interval_ns = DEFAULT_INTERVAL_NS };
	struct live_run *live = &run.live;
	struct error *error;

	*status = STATUS_DONE;
	live_run_init(live, "profile daemon");
	live->groups.push = &run.settings.push;
	live->settings.sampling.frequency = DAEMON_FREQUENCY;
	TRY(live_run_parse(live, &argp, argc, argv));
	run.settings.duration_ns = live->duration_ns;
	TRY(daemon_create(&run.daemon, &run.settings));
	TRY(live_run_open(live));

	daemon_run(run.daemon, live->recorder, live->signal_fd, signals_ask_to_stop);
	error = daemon_close(run.daemon);
	run.daemon = NULL;
	return keep_last_error(error, stats_file_write(&live->stats_file, live->recorder));
}
