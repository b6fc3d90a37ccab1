#include "cli/commands.h"

#include "base/near_names.h"
#include "format/format.h"

static const struct {
	const char *name;
	struct error *(*run)(int argc, char **argv, int *status);
} commands[] = {
	{ "report", report_command }, { "diff", diff_command },	    { "top", top_command },
	{ "daemon", daemon_command }, { "doctor", doctor_command }, { "cache", cache_command },
};

struct error *command_dispatch(int argc, char **argv, int *status)
{
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1, status);
	return record_command(argc, argv, status);
}

struct error *explain_stray_word(const char *word)
{
	CLEANUP(near_names_deinit) struct near_names near = { word };
	const char *meant;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		near_names_offer(&near, commands[i].name);
	meant = near.best[0].name;
	if (meant && !strcmp(meant, word))
		return error_usage("the command '%s' follows other words; put it directly after "
				   "'profile', or write 'profile -- %s' to run a program",
				   word, word);
	if (meant)
		return error_usage("'%s' is neither a command nor a number of seconds; "
				   "try 'profile %s', or 'profile -- %s' to run it",
				   word, meant, word);
	if (format_by_ending(word))
		return error_usage("'%s' is neither a command nor a number of seconds; "
				   "write it with -o, or read it with 'profile report'",
				   word);
	return error_usage("'%s' is neither a command nor a number of seconds; "
			   "see 'profile --help', or write 'profile -- %s' to run it",
			   word, word);
}
