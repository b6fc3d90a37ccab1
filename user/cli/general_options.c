#include "cli/option_groups.h"

static const struct argp_option general_options[] = {
	{ .doc = "General:", .group = SECTION_GENERAL },
	{ "quiet", 'q', NULL, 0, "No progress, notices or warnings" },
	{ "verbose", 'v', NULL, 0, "Say what is going on, with libbpf's log" },
	{ "help", 'h', NULL, 0, "Show this help" },
	{ "version", 'V', NULL, 0, "Show the version" },
	{ 0 },
};

static _Noreturn void exit_after_printing(void)
{
	bool failed = (fflush(stdout) || ferror(stdout)) && errno != EPIPE;

	if (failed)
		log_error("cannot write to stdout: %m; redirect it elsewhere");
	exit(failed ? STATUS_FAILED : STATUS_DONE);
}

static error_t parse_general(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	struct group_input *input = group_input(state);

	switch (key) {
	case ARGP_KEY_INIT:
		input->log_level = LOG_NORMAL;
		return 0;
	case 'q':
	case 'v':
		input->log_level = key == 'q' ? LOG_QUIET : LOG_VERBOSE;
		return 0;
	case 'h':
		argp_help(state->root_argp, stdout,
			  ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC,
			  (char *)input->arguments.command);
		exit_after_printing();
	case 'V':
		puts("profile " VERSION);
		exit_after_printing();
	case ARGP_KEY_SUCCESS:
		log_set_level(input->log_level);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp general_group = { general_options, parse_general };
