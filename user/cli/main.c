#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "binary/request.h"
#include "binary/scout.h"
#include "cli/commands.h"
#include "worker/serve.h"

static const struct {
	const char *name;
	struct error *(*run)(int argc, char **argv, int *status);
} commands[] = {
	{ "report", report_command }, { "diff", diff_command },	    { "top", top_command },
	{ "daemon", daemon_command }, { "doctor", doctor_command }, { "cache", cache_command },
};

static struct error *run_command(int argc, char **argv, int *status)
{
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1, status);
	return record_command(argc, argv, status);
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
	if (argc == 1 && !strcmp(argv[0], SCOUT_NAME))
		return scout_main();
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
