#include "cli/live_run.h"

#include <ctype.h>

#include "base/clock.h"
#include "cli/signals.h"
#include "cli/values.h"

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)

enum long_key {
	KEY_STATS = 0x100,
};

static const struct argp_option options[] = {
	{ "duration", 'd', "TIME", 0, "Stop after this long", SECTION_SAMPLING },
	{ "stats", KEY_STATS, "FILE", 0, "At the end, write the run's own figures as JSON",
	  SECTION_OUTPUT },
	{ 0 },
};

static struct error *refuse_word(const char *command, const char *word)
{
	return error_usage("%s takes only options, and '%s' is none; %s", command, word,
			   isdigit((u8)*word) ? "put -d before a duration, or -p before a pid"
					      : "choose processes with -p, --comm or --cgroup");
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct live_run *run = live_run_of(state);

	switch (key) {
	case 'd':
		return arguments_result(state, parse_time("--duration", arg, &run->duration_ns));
	case KEY_STATS:
		return arguments_result(state, set_text_once("--stats", arg, &run->stats_path));
	case ARGP_KEY_ARG:
		return arguments_result(state, refuse_word(run->groups.arguments.command, arg));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp live_group = { options, parse };

struct error *parse_interval(const char *text, u64 *ns)
{
	TRY(parse_time("--interval", text, ns));
	if (*ns < SHORTEST_INTERVAL_NS)
		return error_usage("--interval is too short; give 100ms or more");
	return NULL;
}

void live_run_init(struct live_run *run, const char *command)
{
	*run = (struct live_run){ live_group_input(command, &run->settings), .signal_fd = -1 };
}

void live_run_deinit(struct live_run *run)
{
	recorder_destroy(run->recorder);
	atomic_file_deinit(&run->stats_file);
	live_settings_deinit(&run->settings);
	close_fd(&run->signal_fd);
}

struct error *live_run_parse(struct live_run *run, const struct argp *argp, int argc, char **argv)
{
	TRY(arguments_parse(&run->groups.arguments, argp, argc, argv));
	ignore_write_signals();
	return signals_open(&run->signal_fd);
}

struct error *live_run_open(struct live_run *run)
{
	const struct live_settings *settings = &run->settings;

	TRY(stats_file_open(&run->stats_file, run->stats_path));
	return recorder_create(&run->recorder,
			       (struct recorder_settings){ &settings->target, &settings->sampling,
							   &settings->symbols, .goes_on = true });
}
