#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/commands.h"
#include "files/opener.h"
#include "process/inspector_child.h"
#include "tables/request.h"
#include "worker/serve.h"

static command_function record, help, version;

static const struct subcommand subcommands[] = {
	{ "record", record },	      { "report", report_command },
	{ "diff", diff_command },     { "top", top_command },
	{ "daemon", daemon_command }, { "doctor", doctor_command },
	{ "cache", cache_command },   { "help", help },
	{ "version", version },	      { 0 },
};

static struct error *record(int argc, char **argv, int *status)
{
	return record_command(argc, argv, status, subcommands);
}

static struct error *run_command(int argc, char **argv, int *status)
{
	for (const struct subcommand *each = subcommands; argc > 1 && each->name; each++)
		if (!strcmp(argv[1], each->name))
			return each->run(argc - 1, argv + 1, status);
	return record(argc, argv, status);
}

/* profile help [COMMAND] */
static struct error *help(int argc, char **argv, int *status)
{
	if (argc == 1 || !strcmp(argv[1], "help"))
		return record(2, (char *[]){ argv[0], "--help", NULL }, status);
	return run_command(3, (char *[]){ argv[0], argv[1], "--help", NULL }, status);
}

static struct error *version(int argc __attribute__((unused)), char **argv, int *status)
{
	return record(2, (char *[]){ argv[0], "--version", NULL }, status);
}

/* If one of them is closed, the next file that we open would get our messages. */
static void occupy_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY);
}

int main(int argc, char **argv)
{
	int status = STATUS_DONE;
	struct error *error;

	if (argc == 1 && !strcmp(argv[0], WORKER_NAME))
		return worker_main();
	if (argc == 1 && !strcmp(argv[0], OPENER_NAME))
		return opener_main();
	if (argc == 1 && !strcmp(argv[0], INSPECTOR_NAME))
		return inspector_main();
	occupy_standard_streams();
	setlocale(LC_CTYPE, "");
	error = run_command(argc, argv, &status);
	if (error) {
		log_error("%s", error->message);
		status = error->status;
	}
	error_free(error);
	return status;
}
