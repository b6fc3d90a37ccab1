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
	error = command_dispatch(argc, argv, &status);
	if (error) {
		log_error("%s", error->message);
		status = error->status;
	}
	error_free(error);
	return status;
}
